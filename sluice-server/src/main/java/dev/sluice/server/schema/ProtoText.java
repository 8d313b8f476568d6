package dev.sluice.server.schema;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.protobuf.ByteString;
import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.EnumDescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors;
import com.google.protobuf.TextFormat;
import com.squareup.wire.Syntax;
import com.squareup.wire.schema.Field;
import com.squareup.wire.schema.Location;
import com.squareup.wire.schema.ProtoType;
import com.squareup.wire.schema.internal.parser.EnumElement;
import com.squareup.wire.schema.internal.parser.FieldElement;
import com.squareup.wire.schema.internal.parser.MessageElement;
import com.squareup.wire.schema.internal.parser.OneOfElement;
import com.squareup.wire.schema.internal.parser.ProtoFileElement;
import com.squareup.wire.schema.internal.parser.ProtoParser;
import com.squareup.wire.schema.internal.parser.TypeElement;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import kotlin.ranges.IntRange;

/**
 * Turns .proto text into a descriptor. Wire parses the text, and Protobuf resolves and checks the names. Wire's linker is
 * left out, because it reads imports from the file system.
 */
final class ProtoText {
    private static final String FILE = "schema.proto";

    private final boolean proto3;

    private ProtoText(boolean proto3) {
        this.proto3 = proto3;
    }

    /**
     * The one top-level message.
     *
     * @throws IllegalArgumentException with the reason
     */
    static Descriptors.Descriptor parse(String definition) {
        try {
            ProtoFileElement file = ProtoParser.Companion.parse(Location.get(FILE), definition);
            FileDescriptorProto described = new ProtoText(file.getSyntax() == Syntax.PROTO_3).file(file);
            return Descriptors.FileDescriptor.buildFrom(described, new Descriptors.FileDescriptor[0])
                    .getMessageTypes()
                    .get(0);
        } catch (Descriptors.DescriptorValidationException | RuntimeException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    private FileDescriptorProto file(ProtoFileElement file) {
        checkArgument(
                file.getImports().isEmpty()
                        && file.getPublicImports().isEmpty()
                        && file.getWeakImports().isEmpty(),
                "it may not import other files");
        checkArgument(file.getExtendDeclarations().isEmpty(), "it may not extend messages");
        DescriptorProto.Builder types = addTypes(DescriptorProto.newBuilder(), file.getTypes());
        checkArgument(
                types.getNestedTypeCount() == 1,
                "it must have one top-level message, with any others nested in it, but has %s",
                types.getNestedTypeCount());
        return FileDescriptorProto.newBuilder()
                .setName(FILE)
                .setSyntax(proto3 ? "proto3" : "proto2")
                .setPackage(Objects.requireNonNullElse(file.getPackageName(), ""))
                .addAllMessageType(types.getNestedTypeList())
                .addAllEnumType(types.getEnumTypeList())
                .build();
    }

    private DescriptorProto.Builder addTypes(DescriptorProto.Builder scope, List<TypeElement> types) {
        for (TypeElement type : types) {
            if (type instanceof MessageElement message) {
                scope.addNestedType(message(message));
            } else {
                scope.addEnumType(enumeration((EnumElement) type));
            }
        }
        return scope;
    }

    private DescriptorProto.Builder message(MessageElement element) {
        checkArgument(
                element.getGroups().isEmpty()
                        && element.getExtendDeclarations().isEmpty()
                        && element.getOneOfs().stream()
                                .allMatch(oneOf -> oneOf.getGroups().isEmpty()),
                "%s may not have groups or extend messages",
                element.getName());
        DescriptorProto.Builder message =
                addTypes(DescriptorProto.newBuilder().setName(element.getName()), element.getNestedTypes());
        for (OneOfElement oneOf : element.getOneOfs()) {
            oneOf.getFields()
                    .forEach(field ->
                            message.addField(field(field, message).setOneofIndex(message.getOneofDeclCount())));
            message.addOneofDeclBuilder().setName(oneOf.getName());
        }
        for (FieldElement declared : element.getFields()) {
            FieldDescriptorProto.Builder field = field(declared, message);
            if (proto3 && declared.getLabel() == Field.Label.OPTIONAL) {
                // This is how protoc says that the field has presence.
                field.setProto3Optional(true).setOneofIndex(message.getOneofDeclCount());
                message.addOneofDeclBuilder().setName("_" + declared.getName());
            }
            message.addField(field);
        }
        for (FieldDescriptorProto field : message.getFieldList()) {
            checkArgument(
                    element.getReserveds().stream()
                            .flatMap(reserved -> reserved.getValues().stream())
                            .noneMatch(reserved -> reserved instanceof IntRange range
                                    ? range.contains(field.getNumber())
                                    : reserved.equals(field.getNumber()) || reserved.equals(field.getName())),
                    "field %s has a reserved name or number",
                    field.getName());
        }
        return message;
    }

    private FieldDescriptorProto.Builder field(FieldElement element, DescriptorProto.Builder message) {
        FieldDescriptorProto.Builder field = FieldDescriptorProto.newBuilder()
                .setName(element.getName())
                .setNumber(element.getTag())
                .setLabel(
                        element.getLabel() == Field.Label.REPEATED
                                ? FieldDescriptorProto.Label.LABEL_REPEATED
                                : element.getLabel() == Field.Label.REQUIRED
                                        ? FieldDescriptorProto.Label.LABEL_REQUIRED
                                        : FieldDescriptorProto.Label.LABEL_OPTIONAL);
        ProtoType type = ProtoType.get(element.getType());
        if (type.isMap()) {
            DescriptorProto.Builder entry = message.addNestedTypeBuilder().setName(element.getName() + "_Entry");
            entry.getOptionsBuilder().setMapEntry(true);
            setType(entry.addFieldBuilder().setName("key").setNumber(1), Objects.requireNonNull(type.getKeyType()));
            setType(entry.addFieldBuilder().setName("value").setNumber(2), Objects.requireNonNull(type.getValueType()));
            field.setLabel(FieldDescriptorProto.Label.LABEL_REPEATED).setTypeName(entry.getName());
        } else {
            setType(field, type);
        }
        if (element.getJsonName() != null) {
            field.setJsonName(element.getJsonName());
        }
        String fallback = element.getDefaultValue();
        if (fallback != null) {
            checkArgument(!proto3, "field %s may not have a default in proto3", element.getName());
            field.setDefaultValue(
                    type.equals(ProtoType.BYTES)
                            ? TextFormat.escapeBytes(ByteString.copyFromUtf8(fallback))
                            : fallback);
        }
        return field;
    }

    private static void setType(FieldDescriptorProto.Builder field, ProtoType type) {
        if (type.isScalar()) {
            field.setType(
                    FieldDescriptorProto.Type.valueOf("TYPE_" + type.toString().toUpperCase(Locale.ROOT)));
        } else {
            field.setTypeName(type.toString());
        }
    }

    private EnumDescriptorProto.Builder enumeration(EnumElement element) {
        EnumDescriptorProto.Builder values = EnumDescriptorProto.newBuilder().setName(element.getName());
        element.getConstants()
                .forEach(constant ->
                        values.addValueBuilder().setName(constant.getName()).setNumber(constant.getTag()));
        checkArgument(
                !proto3 || values.getValueCount() == 0 || values.getValue(0).getNumber() == 0,
                "the first value of %s must be 0 in proto3",
                element.getName());
        return values;
    }
}
