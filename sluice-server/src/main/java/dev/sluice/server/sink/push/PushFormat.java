package dev.sluice.server.sink.push;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.util.ByteArrayBuilder;
import com.google.common.base.CharMatcher;
import com.google.common.base.Utf8;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.TraceContext;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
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
    /** What a header counts for beside its text. Servers also limit the number of headers, mostly to 100. */
    private static final int HEADER_BYTES = 96;

    private static final Pattern HEADER_NAME = Pattern.compile("[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}");
    private static final CharMatcher PRINTABLE = CharMatcher.inRange(' ', '~');
    private static final CharMatcher UNESCAPED = CharMatcher.inRange('a', 'z')
            .or(CharMatcher.inRange('A', 'Z'))
            .or(CharMatcher.inRange('0', '9'))
            .or(CharMatcher.anyOf(".-*_"))
            .precomputed();

    /** Headers that frame or route a request, or that say who sent it. */
    private static final Pattern RESERVED = Pattern.compile(
            "host|connection|keep-alive|content-length|transfer-encoding|te|trailer|upgrade|expect|http2-settings"
                    + "|authorization|cookie|origin|user-agent|via|forwarded|remote-user|x-real-ip|x-client-ip|true-client-ip"
                    + "|x-rewrite-url|x-method-override|(proxy|x-goog|x-sluice|x-forwarded|x-original|x-envoy|x-auth-request"
                    + "|x-http|x-http2)-.*|proxy");

    private final String subscription;
    private final boolean countsAttempts;
    private final PushConfig config;
    private final PushUrl url;
    private long lastMillis = -1;
    private String lastTime = "";

    /**
     * A request's headers.
     *
     * @param bytes what the message takes of them
     * @param omitted how many of the message's attributes and its ordering key did not fit
     */
    record Headers(HttpHeaders all, int bytes, int omitted) {}

    PushFormat(Subscription settings, PushUrl url) {
        subscription = settings.getName();
        countsAttempts = settings.hasDeadLetterPolicy();
        config = settings.getPushConfig();
        this.url = url;
    }

    /** Makes headers of which at most {@code room} bytes come from the message. */
    Headers headers(PubsubMessage message, int room) {
        HttpHeaders headers = new DefaultHttpHeaders()
                .add(HttpHeaderNames.HOST, url.authority())
                .add(HttpHeaderNames.USER_AGENT, "CloudPubSub-Google");
        if (!config.hasNoWrapper()) {
            headers.add(HttpHeaderNames.CONTENT_TYPE, "application/json");
        }
        if (!config.getNoWrapper().getWriteMetadata()) {
            Map<String, String> trace = room > 0 ? TraceContext.headers(message.getAttributesMap()) : Map.of();
            trace.forEach(headers::set);
            return new Headers(headers, trace.size() * HEADER_BYTES, 0);
        }
        long bytes = sizeOfKey(message);
        for (Map.Entry<String, String> attribute : message.getAttributesMap().entrySet()) {
            bytes += sizeOf(attribute);
        }
        if (bytes > room) {
            return cutToFit(message, room);
        }
        addMetadata(message, headers);
        TraceContext.headers(message.getAttributesMap()).forEach(headers::set);
        return new Headers(headers, (int) bytes, 0);
    }

    /** Keeps the ordering key if it fits, and then the attributes from the smallest up. */
    private Headers cutToFit(PubsubMessage message, int room) {
        PubsubMessage.Builder kept = message.toBuilder().clearAttributes();
        int omitted = 0;
        long bytes = sizeOfKey(message);
        if (bytes > room) {
            kept.clearOrderingKey();
            omitted++;
            bytes = 0;
        }
        List<Map.Entry<String, String>> attributes =
                new ArrayList<>(message.getAttributesMap().entrySet());
        attributes.sort(Comparator.comparingInt(
                attribute -> attribute.getKey().length() + attribute.getValue().length()));
        for (Map.Entry<String, String> attribute : attributes) {
            long size = sizeOf(attribute);
            if (bytes + size <= room) {
                kept.putAttributes(attribute.getKey(), attribute.getValue());
                bytes += size;
            } else {
                omitted++;
            }
        }
        Headers cut = headers(kept.build(), room);
        return new Headers(cut.all().addInt("x-sluice-omitted", omitted), cut.bytes(), omitted);
    }

    private static long sizeOfKey(PubsubMessage message) {
        return message.getOrderingKey().isEmpty() ? 0 : HEADER_BYTES + encodedSize(message.getOrderingKey());
    }

    private static long sizeOf(Map.Entry<String, String> attribute) {
        return HEADER_BYTES + encodedSize(attribute.getKey()) + encodedSize(attribute.getValue());
    }

    /** The length of {@link #encode}'s result, which no text passes as a header either. */
    private static long encodedSize(String text) {
        return 3L * Utf8.encodedLength(text) - 2L * UNESCAPED.countIn(text);
    }

    String subscription() {
        return subscription;
    }

    /** Its body needs no release, and it can be sent again if no connection took it. */
    FullHttpRequest request(Headers headers, PubsubMessage message, int attempt) {
        byte[] body = body(message, attempt);
        return new DefaultFullHttpRequest(
                HttpVersion.HTTP_1_1,
                HttpMethod.POST,
                url.target(),
                Unpooled.wrappedBuffer(body),
                headers.all().setInt(HttpHeaderNames.CONTENT_LENGTH, body.length),
                EmptyHttpHeaders.INSTANCE);
    }

    private byte[] body(PubsubMessage message, int attempt) {
        byte[] data = message.getData().toByteArray();
        if (config.hasNoWrapper()) {
            return data;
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
        return body.toByteArray();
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
    private void addMetadata(PubsubMessage message, HttpHeaders headers) {
        StringJoiner encoded = new StringJoiner("&");
        message.getAttributesMap().forEach((key, value) -> {
            if (mayBeHeader(key) && isPlain(value) && !headers.contains(key)) {
                headers.add(key.toLowerCase(Locale.ROOT), value);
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
