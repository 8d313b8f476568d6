package dev.sluice.server.schema;

import static dev.sluice.server.Refusals.assertRefused;
import static dev.sluice.server.schema.Definitions.proto;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.Encoding;
import io.grpc.Status.Code;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ProtoTextTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            double | 1e+10                | 1.0E10
            double | - .5E-1              | -0.05
            double | 5.                   | 5.0
            double | 0x10                 | 16.0
            float  | -inf                 | -Infinity
            float  | -nan                 | NaN
            int32  | -0X80000000          | -2147483648
            int32  | 010                  | 8
            uint64 | 18446744073709551615 | 18446744073709551615
            string | "a" /* b */ 'c'      | ac
            string | "\\303\\xa9\\u00e9\\?"   | éé?
            string | "\\ud83d\\ude00//"     | 😀//
            bytes  | "\\377\\x0\\né"        | ff000ac3a9
            """)
    void aDefaultHasTheValueThatProtocGivesIt(String type, String written, String value) {
        Object read = MessageSchema.parse(
                        proto("message A { optional " + type + " v = 1 [default = " + written + "]; }"))
                .fields(new byte[0], Encoding.BINARY)
                .get("v");
        assertThat(read instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : read)
                .hasToString(value);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "message A { optional int32 a = 1; /* b */ optional int32 v = 8; }",
                "message/**/A/**/{optional/**/int32/**/v/**/=/**/8/**/;/**/}/**/",
                "message A { optional int32 v = 010; };;",
                "\fmessage A { ; optional int32 v = 0x8 [deprecated = true]; } // The end",
                "syntax = 'pro' \"to3\"; package a . b; message A { int32 v = 8; . a.b . A next = 1; }",
                "syntax = 'proto3'; message A { map < string , A > map = 1; int32 v = 8; oneof option { bool to = 2; } }",
                "syntax = 'proto3'; message A { message map {} map message = 1; optional int32 v = 8; }",
                "message A { enum E { option allow_alias = true; X = - 1; Y = -0x1; reserved -5 to -3, 9 to max; } optional int32 v = 8; }",
                "message A { extensions 100 to max [verification = UNVERIFIED]; reserved 'a', 'b'; optional int32 v = 8; }",
                "option java_package = 'a' 'b'; message A { optional int32 v = 8; } service S { rpc Call(stream A) returns (A) {} }"
            })
    void whatProtocReadsIsRead(String definition) {
        assertThat(MessageSchema.parse(proto(definition)).fields(new byte[] {8 << 3, 7}, Encoding.BINARY))
                .containsEntry("v", 7);
    }

    @Test
    void aStoredDefinitionThatProtocWouldRefuseStillOpens() {
        String definition = """
                package my-shop.1st; option go_package = my-shop;
                message A { optional int32 n = 1 [default = "5"]; optional string s = 2 [default = none]; }""";
        assertThat(MessageSchema.parse(proto(definition))
                        .fields(new byte[0], Encoding.BINARY)
                        .values())
                .containsExactly(5, "none");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            message A { int32 v = 1; }                                     | optional, required or repeated
            message A { option deprecated = true optional int32 v = 1; }   | schema.proto:1:38: expected ';'
            message A { optional int32 v = 1.5; }                          | not a whole number
            message A { map<float, A> v = 1; }                             | a map's key
            message A { /* optional int32 v = 1; }                         | the comment has no end
            message A { optional string v = 1 [default = "a]; }            | the string has no end
            message A { optional int32 v = 1;                              | but found the end
            syntax = "proto3"; message A { required int32 v = 1; }         | may not be required
            """)
    void whatProtocRefusesIsRefusedWithTheReason(String definition, String reason) {
        assertRefused(Code.INVALID_ARGUMENT, reason, () -> MessageSchema.parse(proto(definition)));
    }
}
