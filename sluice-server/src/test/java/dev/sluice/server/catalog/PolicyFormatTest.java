package dev.sluice.server.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HexFormat;
import org.junit.jupiter.api.Test;

/** A policy as its first format wrote it, which every later release must read. */
class PolicyFormatTest {
    @Test
    void aPolicy() {
        String policy = "0801" + "1a0107" + "2206" + "0a0172" + "12016d";
        PolicyEntry entry = (PolicyEntry) Kind.decode(
                "policy:t", HexFormat.of().parseHex("01" + "0000000174" + "0000000d" + policy + "000000026964"));
        assertThat(entry.name()).isEqualTo("t");
        assertThat(entry.rolesOf("m")).containsExactly("r");
        assertThat(entry.policy().getEtag().toByteArray()).containsExactly(7);
        assertThat(entry.foreignLogId()).isEqualTo("id");
    }
}
