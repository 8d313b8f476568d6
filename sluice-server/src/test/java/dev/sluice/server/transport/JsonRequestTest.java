package dev.sluice.server.transport;

import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.iam.v1.SetIamPolicyRequest;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PullRequest;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.UpdateSubscriptionRequest;
import com.google.pubsub.v1.UpdateTopicRequest;
import org.junit.jupiter.api.Test;

class JsonRequestTest {
    private static final Message PUBLISH = PublishRequest.getDefaultInstance();

    @Test
    void itReadsWhatProtobufsOwnParserReads() throws Exception {
        assertAgrees(PUBLISH, """
                {"messages": [{"data": "aGk=", "attributes": {"é": "\\ud83d\\ude00", "n": 5, "b": true}},
                 {"data": "aGk", "ordering_key": "k"}, {"data": "-_-_"}, {"data": "+\\/8="}, {"data": "aa-_aQ=="},
                 {"data": null, "publishTime": "2026-01-02T03:04:05.678Z"}]}""");
        assertAgrees(PUBLISH, "\uFEFF{messages: [{'data': '-_8'}]} ");
        assertAgrees(PullRequest.getDefaultInstance(), "{\"maxMessages\": \"1e2\", \"returnImmediately\": \"true\"}");
        assertAgrees(UpdateSubscriptionRequest.getDefaultInstance(), """
                {"updateMask": "ackDeadlineSeconds,pushConfig.oidcToken", "subscription": {"ackDeadlineSeconds": 10.0,
                 "state": 1, "retryPolicy": {"minimumBackoff": "0.5s"}, "pushConfig": {"noWrapper": {}},
                 "labels": {}, "expirationPolicy": {}}}""");
        assertAgrees(
                UpdateTopicRequest.getDefaultInstance(), "{\"topic\": {\"schemaSettings\": {\"encoding\": \"JSON\"}}}");
        assertAgrees(
                SetIamPolicyRequest.getDefaultInstance(),
                "{\"policy\": {\"etag\": \"ACAB\", \"bindings\": [{\"members\": [\"a\", \"b\"]}]}}");
    }

    @Test
    void aMistakeIsNamedByItsPath() {
        assertInvalid(PUBLISH, "{'messages': [{}, {'data': 'a b!'}]}", "at messages[1].data");
        assertInvalid(PUBLISH, "{'messages': [{'attributes': {'k': null}}]}", "at messages[0].attributes.k");
        assertInvalid(PUBLISH, "{'messages': [{'orderingKey': '\\ud83d'}]}", "at messages[0].orderingKey");
        assertInvalid(PUBLISH, "{'messages': {}}", "at messages: expected an array");
        assertInvalid(PUBLISH, "{'messages': [{}], 'messages': [{}]}", "given twice");
        assertInvalid(PUBLISH, "{} {}", "more follows");
        assertInvalid(PUBLISH, " ", "expected an object");
        assertInvalid(
                SeekRequest.getDefaultInstance(), "{'snapshot': 's', 'time': '2026-01-02T03:04:05Z'}", "together");
    }

    private static void assertAgrees(Message type, String json) throws Exception {
        Message.Builder expected = type.newBuilderForType();
        JsonFormat.parser().merge(json, expected);
        assertThat(read(type, json)).isEqualTo(expected.build());
    }

    private static void assertInvalid(Message type, String json, String text) {
        assertRefused(INVALID_ARGUMENT, text, () -> read(type, json));
    }

    private static Message read(Message type, String json) {
        Message.Builder read = type.newBuilderForType();
        JsonRequest.merge("The body", json.getBytes(UTF_8), read, values -> {});
        return read.build();
    }
}
