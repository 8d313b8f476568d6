package dev.sluice.server.push;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.util.ByteArrayBuilder;
import com.google.common.base.CharMatcher;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.Subscription;
import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.common.HttpHeaderNames;
import com.linecorp.armeria.common.HttpMethod;
import com.linecorp.armeria.common.RequestHeaders;
import com.linecorp.armeria.common.RequestHeadersBuilder;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.TraceContext;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/** Makes the request for a message of one subscription. For one thread. */
final class PushFormat {
    private static final JsonFactory JSON = new JsonFactory();
    private static final int ENVELOPE_BYTES = 384;
    private static final String METADATA = "x-goog-pubsub-";
    private static final int MAX_VALUE_LENGTH = 1024;

    private static final Pattern HEADER_NAME = Pattern.compile("[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}");
    private static final CharMatcher PRINTABLE = CharMatcher.inRange(' ', '~');

    /** Headers that frame or route a request, or that say who sent it. */
    private static final Pattern RESERVED = Pattern.compile(
            "host|connection|keep-alive|content-length|transfer-encoding|te|trailer|upgrade|expect|http2-settings"
                    + "|authorization|cookie|origin|user-agent|via|forwarded|remote-user|x-real-ip|x-client-ip|true-client-ip"
                    + "|x-rewrite-url|x-method-override|(proxy|x-goog|x-sluice|x-forwarded|x-original|x-envoy|x-auth-request"
                    + "|x-http|x-http2)-.*|proxy");

    private final String subscription;
    private final boolean countsAttempts;
    private final PushConfig config;
    private final RequestHeaders common;
    private long lastMillis = -1;
    private String lastTime = "";

    PushFormat(Subscription settings, PushUrl url) {
        subscription = settings.getName();
        countsAttempts = settings.hasDeadLetterPolicy();
        config = settings.getPushConfig();
        RequestHeadersBuilder headers = RequestHeaders.builder(HttpMethod.POST, url.target())
                .authority(url.authority())
                .add(HttpHeaderNames.USER_AGENT, "CloudPubSub-Google");
        if (!config.hasNoWrapper()) {
            headers.add(HttpHeaderNames.CONTENT_TYPE, "application/json");
        }
        common = headers.build();
    }

    RequestHeadersBuilder headers(PubsubMessage message) {
        RequestHeadersBuilder headers = common.toBuilder();
        if (config.getNoWrapper().getWriteMetadata()) {
            addMetadata(message, headers);
        }
        TraceContext.headers(message.getAttributesMap()).forEach(headers::set);
        return headers;
    }

    HttpData body(PubsubMessage message, int attempt) {
        byte[] data = message.getData().toByteArray();
        if (config.hasNoWrapper()) {
            return HttpData.wrap(data);
        }
        ByteArrayBuilder body = new ByteArrayBuilder(ENVELOPE_BYTES + data.length / 3 * 4);
        try (JsonGenerator json = JSON.createGenerator(body)) {
            json.writeStartObject();
            if (countsAttempts) {
                json.writeNumberField("deliveryAttempt", attempt);
            }
            json.writeObjectFieldStart("message");
            writeMessage(message, data, json);
            json.writeEndObject();
            json.writeStringField("subscription", subscription);
            json.writeEndObject();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return HttpData.wrap(body.toByteArray());
    }

    private void writeMessage(PubsubMessage message, byte[] data, JsonGenerator json) throws IOException {
        if (message.getAttributesCount() > 0) {
            json.writeObjectFieldStart("attributes");
            for (Map.Entry<String, String> attribute :
                    message.getAttributesMap().entrySet()) {
                json.writeStringField(attribute.getKey(), attribute.getValue());
            }
            json.writeEndObject();
        }
        json.writeBinaryField("data", data);
        json.writeStringField("messageId", message.getMessageId());
        json.writeStringField("message_id", message.getMessageId());
        if (!message.getOrderingKey().isEmpty()) {
            json.writeStringField("orderingKey", message.getOrderingKey());
        }
        json.writeStringField("publishTime", publishTime(message));
        json.writeStringField("publish_time", publishTime(message));
    }

    /** What cannot be a header as it is goes, percent-encoded, into one of Sluice's own. */
    private void addMetadata(PubsubMessage message, RequestHeadersBuilder headers) {
        StringJoiner encoded = new StringJoiner("&");
        message.getAttributesMap().forEach((key, value) -> {
            if (mayBeHeader(key) && isPlain(value) && !headers.contains(key.toLowerCase(Locale.ROOT))) {
                headers.add(key, value);
            } else {
                encoded.add(encode(key) + "=" + encode(value));
            }
        });
        if (encoded.length() > 0) {
            headers.add("x-sluice-attributes", encoded.toString());
        }
        headers.add(METADATA + "subscription-name", subscription);
        headers.add(METADATA + "message-id", message.getMessageId());
        headers.add(METADATA + "publish-time", publishTime(message));
        String key = message.getOrderingKey();
        if (!isPlain(key)) {
            headers.add("x-sluice-ordering-key", encode(key));
        } else if (!key.isEmpty()) {
            headers.add(METADATA + "ordering-key", key);
        }
    }

    /** Servers in the manner of CGI read an underscore in a name as a hyphen. */
    private static boolean mayBeHeader(String name) {
        return HEADER_NAME.matcher(name).matches()
                && !RESERVED.matcher(
                                name.toLowerCase(Locale.ROOT).replace('_', '-').replace('.', '-'))
                        .matches();
    }

    /** Whether a header would carry the value unchanged. */
    private static boolean isPlain(String value) {
        return value.length() <= MAX_VALUE_LENGTH
                && PRINTABLE.matchesAllOf(value)
                && value.strip().equals(value);
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    /** Messages that were published together share their time. */
    private String publishTime(PubsubMessage message) {
        var time = Fields.toJava(message.getPublishTime());
        if (time.toEpochMilli() != lastMillis) {
            lastMillis = time.toEpochMilli();
            lastTime = time.toString();
        }
        return lastTime;
    }
}
