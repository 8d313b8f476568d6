package dev.sluice.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.KafkaAdmin;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class GroupLookupsTest {
    @AutoClose
    private final EmbeddedKafka kafka = EmbeddedKafka.builder()
            .setting("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
            .setting("allow.everyone.if.no.acl.found", "true")
            .start();

    @Test
    void aGroupThatCannotBeLookedUpFailsNoOtherInItsRequest() {
        kafka.createTopic("orders", 1);
        var commits = Map.of(new TopicPartition("orders", 0), new OffsetAndMetadata(7));
        try (KafkaAdmin admin = new KafkaSettings(Map.of("bootstrap.servers", kafka.bootstrapServers())).newAdmin()) {
            admin.commitFromOutside("allowed", commits);
            AclBinding denial = new AclBinding(
                    new ResourcePattern(ResourceType.GROUP, "denied", PatternType.LITERAL),
                    new AccessControlEntry("User:*", "*", AclOperation.ALL, AclPermissionType.DENY));
            admin.call(client -> client.createAcls(List.of(denial)).all());
            GroupLookups lookups = new GroupLookups(admin);
            await().until(() -> lookups.committed("denied")
                    .handle((found, failure) -> failure != null)
                    .join());

            // The last two share the request that follows the first.
            var answers = Stream.of("first", "denied", "allowed")
                    .map(lookups::committed)
                    .toList();

            assertThat(answers.get(2).join()).isEqualTo(commits);
            assertThatThrownBy(answers.get(1)::join).hasCauseInstanceOf(GroupAuthorizationException.class);
        }
    }
}
