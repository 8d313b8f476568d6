package dev.sluice.internal;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class LayersTest {
    private static final String ENGINE = "dev.sluice.internal.engine";
    private static final String CHECKPOINT = "dev.sluice.internal.checkpoint";
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.sluice.internal");

    @Test
    void theEngineHasNoThreadSocketOrClock() {
        noClasses()
                .that()
                .resideInAnyPackage(ENGINE, CHECKPOINT)
                .should()
                .dependOnClassesThat()
                .haveNameMatching("java\\.lang\\.Thread.*"
                        + "|java\\.util\\.concurrent\\.(?!CompletableFuture$).*"
                        + "|java\\.util\\.(Timer|Random)"
                        + "|java\\.(net|nio\\.channels|nio\\.file)\\..*"
                        + "|java\\.time\\.(?!Duration$).*")
                .orShould()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .check(CLASSES);
    }

    @Test
    void theEngineKnowsKafkasRecordsButNoClient() {
        noClasses()
                .that()
                .resideInAnyPackage(ENGINE, CHECKPOINT)
                .should()
                .dependOnClassesThat()
                .haveNameMatching("org\\.apache\\.kafka\\.clients\\.(?!.*\\.(Consumer|Producer)Record$).*")
                .check(CLASSES);
    }

    @Test
    void checkpointsDependOnNothingElseOfSluice() {
        noClasses()
                .that()
                .resideInAPackage(CHECKPOINT)
                .should()
                .dependOnClassesThat(resideInAPackage("dev.sluice..").and(not(resideInAPackage(CHECKPOINT))))
                .check(CLASSES);
    }

    @Test
    void theInternalPackagesFormNoCycle() {
        slices().matching("dev.sluice.internal.(*)..").should().beFreeOfCycles().check(CLASSES);
    }
}
