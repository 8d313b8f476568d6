package dev.sluice.server.schema;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.CharMatcher;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.EnumDescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto.Label;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors;
import dev.sluice.server.schema.ProtoTokens.Kind;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Turns .proto text into a descriptor. It reads the grammar of protoc, and Protobuf then resolves and checks the names. */
final class ProtoText {
    private static final Set<String> KEY_TYPES = Set.of(
            "int32",
            "int64",
            "uint32",
            "uint64",
            "sint32",
            "sint64",
            "fixed32",
            "fixed64",
            "sfixed32",
            "sfixed64",
            "bool",
            "string");
    private static final Set<String> OTHER_SCALARS = Set.of("float", "double", "bytes");

    private final ProtoTokens in;
    private final ProtoTerms terms;
    private boolean proto3;

    /** The names and numbers that a message has set aside. */
    private record Reserved(Set<String> names, RangeSet<Integer> numbers) {
        Reserved() {
            this(new HashSet<>(), TreeRangeSet.create());
        }
    }

    private ProtoText(String definition) {
        this.in = new ProtoTokens(definition);
        this.terms = new ProtoTerms(in);
    }

    /**
     * The one top-level message.
     *
     * @throws IllegalArgumentException with the reason
     */
    static Descriptors.Descriptor parse(String definition) {
        FileDescriptorProto file = new ProtoText(definition).file();
        checkArgument(
                file.getMessageTypeCount() == 1,
                "it must have one top-level message, with any others nested in it, but has %s",
                file.getMessageTypeCount());
        checkNames(file);
        try {
            return Descriptors.FileDescriptor.buildFrom(file, new Descriptors.FileDescriptor[0])
                    .getMessageTypes()
                    .get(0);
        } catch (Descriptors.DescriptorValidationException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    private FileDescriptorProto file() {
        FileDescriptorProto.Builder file = FileDescriptorProto.newBuilder().setName("schema.proto");
        while (!in.at(Kind.END)) {
            if (in.take("syntax")) {
                checkArgument(!file.hasSyntax() && file.getMessageTypeCount() == 0, "its syntax must come first");
                file.setSyntax(syntax());
            } else if (in.take("package")) {
                checkArgument(!file.hasPackage(), "it may have only one package");
                file.setPackage(terms.looseName());
                in.expect(";");
            } else if (in.take("message")) {
                file.addMessageType(message(1));
            } else if (in.take("enum")) {
                file.addEnumType(enumeration());
            } else if (in.take("service")) {
                terms.looseName();
                if (!in.at("{")) {
                    throw in.expected("'{'");
                }
                terms.skipBlock();
            } else if (!skipOption()) {
                checkArgument(!in.at("import"), "it may not import other files");
                checkArgument(!in.at("extend"), "it may not extend messages");
                checkArgument(!in.at("edition"), "it must be proto2 or proto3, and not an edition");
                throw in.expected("a message");
            }
        }
        return file.build();
    }

    private String syntax() {
        in.expect("=");
        String syntax = in.string().toStringUtf8();
        in.expect(";");
        proto3 = syntax.equals("proto3");
        checkArgument(proto3 || syntax.equals("proto2"), "its syntax must be proto2 or proto3");
        return syntax;
    }

    /** Skips an option or an empty statement, if one comes next. */
    private boolean skipOption() {
        if (in.take("option")) {
            terms.skipOption();
            return true;
        }
        return in.take(";");
    }

    private DescriptorProto message(int depth) {
        checkDepth(depth);
        DescriptorProto.Builder message = DescriptorProto.newBuilder().setName(terms.name());
        Reserved reserved = new Reserved();
        in.expect("{");
        while (!in.take("}")) {
            checkArgument(!in.at("extend"), "%s may not extend messages", message.getName());
            if (in.take("message")) {
                message.addNestedType(message(depth + 1));
            } else if (in.take("enum")) {
                message.addEnumType(enumeration());
            } else if (in.take("oneof")) {
                oneof(message);
            } else if (in.take("reserved")) {
                ranges(reserved);
            } else if (in.take("extensions")) {
                ranges(new Reserved());
            } else if (!skipOption()) {
                message.addField(field(message, false));
            }
        }
        for (int i = 0; i < message.getFieldCount(); i++) {
            FieldDescriptorProto field = message.getField(i);
            checkArgument(
                    !reserved.names().contains(field.getName())
                            && !reserved.numbers().contains(field.getNumber()),
                    "field %s has a reserved name or number",
                    field.getName());
            if (field.getProto3Optional()) {
                // This is how protoc says that the field has presence.
                message.setField(i, field.toBuilder().setOneofIndex(message.getOneofDeclCount()));
                message.addOneofDeclBuilder().setName("_" + field.getName());
            }
        }
        return message.build();
    }

    private void oneof(DescriptorProto.Builder message) {
        int index = message.getOneofDeclCount();
        message.addOneofDeclBuilder().setName(terms.looseName());
        in.expect("{");
        while (!in.take("}")) {
            if (!skipOption()) {
                message.addField(field(message, true).setOneofIndex(index));
            }
        }
    }

    private void ranges(Reserved reserved) {
        do {
            if (in.at(Kind.STRING)) {
                reserved.names().add(in.string().toStringUtf8());
            } else {
                int first = terms.integer();
                int last = !in.take("to") ? first : in.take("max") ? Integer.MAX_VALUE : terms.integer();
                if (first <= last) {
                    reserved.numbers().add(Range.closed(first, last));
                }
            }
        } while (in.take(","));
        terms.options(null);
        in.expect(";");
    }

    private FieldDescriptorProto.Builder field(DescriptorProto.Builder message, boolean inOneof) {
        FieldDescriptorProto.Builder field = FieldDescriptorProto.newBuilder();
        if (!inOneof && (in.at("optional") || in.at("required") || in.at("repeated"))) {
            if (proto3 && in.at("required")) {
                throw in.error("a field may not be required in proto3");
            } else if (proto3 && in.at("optional")) {
                field.setProto3Optional(true);
            }
            field.setLabel(Label.valueOf("LABEL_" + in.next().toUpperCase(Locale.ROOT)));
        }
        String type = terms.path();
        checkArgument(!type.equals("group"), "%s may not have groups", message.getName());
        if (type.equals("map") && in.at("<")) {
            if (inOneof || field.hasLabel()) {
                throw in.error("a map may not have a label or be in a oneof");
            }
            DescriptorProto.Builder entry = mapEntry();
            field.setName(terms.name()).setLabel(Label.LABEL_REPEATED).setTypeName(field.getName() + "_Entry");
            message.addNestedType(entry.setName(field.getTypeName()));
        } else if (!proto3 && !inOneof && !field.hasLabel()) {
            throw in.error("a field must be optional, required or repeated in proto2");
        } else {
            typed(field, type).setName(terms.name());
        }
        in.expect("=");
        field.setNumber(terms.integer());
        terms.options(field);
        in.expect(";");
        checkArgument(
                !proto3 || !field.hasDefaultValue(), "field %s may not have a default in proto3", field.getName());
        return field;
    }

    private DescriptorProto.Builder mapEntry() {
        DescriptorProto.Builder entry = DescriptorProto.newBuilder();
        entry.getOptionsBuilder().setMapEntry(true);
        in.expect("<");
        String key = terms.path();
        if (!KEY_TYPES.contains(key)) {
            throw in.error("a map's key must be a whole number, a bool or a string");
        }
        typed(entry.addFieldBuilder().setName("key").setNumber(1), key);
        in.expect(",");
        typed(entry.addFieldBuilder().setName("value").setNumber(2), terms.path());
        in.expect(">");
        return entry;
    }

    private static FieldDescriptorProto.Builder typed(FieldDescriptorProto.Builder field, String type) {
        return KEY_TYPES.contains(type) || OTHER_SCALARS.contains(type)
                ? field.setType(FieldDescriptorProto.Type.valueOf("TYPE_" + type.toUpperCase(Locale.ROOT)))
                : field.setTypeName(type);
    }

    private EnumDescriptorProto enumeration() {
        EnumDescriptorProto.Builder values = EnumDescriptorProto.newBuilder().setName(terms.name());
        in.expect("{");
        while (!in.take("}")) {
            if (in.take("reserved")) {
                ranges(new Reserved());
            } else if (!skipOption()) {
                String name = terms.name();
                in.expect("=");
                values.addValueBuilder().setName(name).setNumber(terms.integer());
                terms.options(null);
                in.expect(";");
            }
        }
        checkArgument(
                !proto3 || values.getValueCount() == 0 || values.getValue(0).getNumber() == 0,
                "the first value of %s must be 0 in proto3",
                values.getName());
        return values.build();
    }

    /** Protobuf keeps every full name, and builds one for each scope in which it looks for a type. */
    private static void checkNames(FileDescriptorProto file) {
        checkNames(
                file.getMessageTypeList(),
                file.getEnumTypeList(),
                file.getPackage().length(),
                file.hasPackage() ? 1 + CharMatcher.is('.').countIn(file.getPackage()) : 0,
                WorkBudget.forNames());
    }

    private static void checkNames(
            List<DescriptorProto> messages, List<EnumDescriptorProto> enums, long scope, int depth, WorkBudget names) {
        checkDepth(depth);
        for (EnumDescriptorProto values : enums) {
            names.spend((scope + values.getName().length()) * (1 + values.getValueCount()));
        }
        for (DescriptorProto message : messages) {
            long inner = scope + 1 + message.getName().length();
            names.spend(inner * (1 + message.getFieldCount() + message.getOneofDeclCount()));
            checkNames(message.getNestedTypeList(), message.getEnumTypeList(), inner, depth + 1, names);
        }
    }

    private static void checkDepth(int depth) {
        checkArgument(
                depth <= MessageSchema.DEEPEST,
                "its packages and messages are nested too deeply, past %s levels",
                MessageSchema.DEEPEST);
    }
}
