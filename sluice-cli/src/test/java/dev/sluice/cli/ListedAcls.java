package dev.sluice.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.sluice.cli.terminal.CommandFailure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** A table of ACLs in the manual, granted one operation at a time, and each only once something has failed without it. */
final class ListedAcls {
    private static final Pattern OPERATION = Pattern.compile("[A-Z]\\w+");

    private final Set<String> ungranted = new HashSet<>();
    private final SecuredKafka kafka;
    private final String user;

    /** A row of the table, and the resource that stands for it here. A name that ends in * is a prefix. */
    record Row(String heading, ResourceType type, String name) {
        String stem() {
            return name.replace("*", "");
        }
    }

    ListedAcls(SecuredKafka kafka, String user, String page) throws IOException {
        this.kafka = kafka;
        this.user = user;
        Files.readString(Path.of("../docs", page))
                .lines()
                .dropWhile(line -> !line.startsWith("| Resource | Operations |"))
                .skip(2)
                .takeWhile(line -> line.startsWith("|"))
                .filter(line -> !line.contains("Optional.") && !line.contains("Without it there is none"))
                .map(line -> line.split("\\|"))
                .forEach(cells -> OPERATION
                        .matcher(cells[2])
                        .results()
                        .forEach(operation -> ungranted.add(operation.group() + " on " + cells[1].strip())));
        assertThat(ungranted).isNotEmpty();
    }

    /** Before each operation is granted, the step must fail and say what Kafka has denied. */
    void neededBy(ThrowingCallable step, Row row, String... operations) throws Exception {
        for (String operation : operations) {
            String acl = operation + " on " + row.heading();
            assertThat(ungranted.remove(acl)).as("the manual lists %s", acl).isTrue();
            Throwable failure = catchThrowable(step);
            assertThat(failure).as("without %s", acl).isNotNull();
            String said = CommandFailure.describe(failure);
            assertThat(said).as("without %s", acl).containsPattern("(?i)authoriz|may not read");
            // Kafka's own answers name neither a topic that may not be made nor a transactional id.
            if (!operation.equals("Create") && row.type() != ResourceType.TRANSACTIONAL_ID) {
                assertThat(said).as("without %s", acl).contains(row.stem());
            }
            var pattern = row.name().endsWith("*") ? PatternType.PREFIXED : PatternType.LITERAL;
            kafka.allow(
                    user,
                    new ResourcePattern(row.type(), row.stem(), pattern),
                    AclOperation.fromString(operation.replaceAll("(?<=.)(?=[A-Z])", "_")));
        }
    }

    Set<String> ungranted() {
        return ungranted;
    }
}
