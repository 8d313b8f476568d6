package dev.sluice.server;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import org.junit.jupiter.api.Test;

class LayersTest {
    private static final JavaClasses SERVER = new ClassFileImporter().importPath("target/classes");

    @Test
    void theServerUsesOnlyTheLibrarysPublicApi() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAPackage("dev.sluice.internal..")
                .check(SERVER);
    }

    @Test
    void noTwoPackagesNeedEachOther() {
        slices().matching("dev.sluice.server.(*)..").should().beFreeOfCycles().check(SERVER);
    }

    @Test
    void theRulesKnowNothingOfKafkaOrTheNetwork() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.sluice.server.api", "dev.sluice.server.filter")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.apache.kafka..", "com.linecorp..")
                .check(SERVER);
    }
}
