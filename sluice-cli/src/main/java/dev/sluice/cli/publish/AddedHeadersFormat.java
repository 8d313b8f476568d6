package dev.sluice.cli.publish;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;

/** Adds the same headers to each message of another format, after any that it has. */
final class AddedHeadersFormat implements LineFormat {
    private final LineFormat format;
    private final List<Header> added = new ArrayList<>();

    AddedHeadersFormat(LineFormat format, List<Map.Entry<String, String>> headers) {
        this.format = format;
        headers.forEach(header ->
                added.add(new RecordHeader(header.getKey(), header.getValue().getBytes(UTF_8))));
    }

    @Override
    public Content read(byte[] line) throws InvalidLineException, IOException {
        Content content = format.read(line);
        List<Header> headers = new ArrayList<>(content.headers());
        headers.addAll(added);
        return new Content(content.key(), content.value(), headers);
    }

    @Override
    public int maxLine(int maxMessage) {
        return format.maxLine(maxMessage);
    }
}
