package dev.sluice.server.sink.push;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.linecorp.armeria.common.HttpRequest;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.common.HttpStatus;
import com.linecorp.armeria.common.MediaType;
import com.linecorp.armeria.server.AbstractHttpService;
import com.linecorp.armeria.server.ServiceRequestContext;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** The two documents by which an endpoint finds the keys that verify push tokens. They hold nothing secret. */
public final class IssuerPages extends AbstractHttpService {
    private static final String DISCOVERY = "/.well-known/openid-configuration";
    private static final String KEYS = "/.well-known/jwks.json";

    private final TokenIssuer issuer;
    private final Executor blocking;

    public IssuerPages(TokenIssuer issuer, Executor blocking) {
        this.issuer = issuer;
        this.blocking = blocking;
    }

    @Override
    protected HttpResponse doGet(ServiceRequestContext context, HttpRequest request) {
        return switch (context.path()) {
            case DISCOVERY -> json(this::discovery);
            case KEYS -> json(this::keys);
            default -> HttpResponse.of(HttpStatus.NOT_FOUND);
        };
    }

    private HttpResponse json(Supplier<ObjectNode> document) {
        return HttpResponse.of(
                () -> HttpResponse.of(MediaType.JSON, document.get().toString()), blocking);
    }

    private ObjectNode discovery() {
        ObjectNode document = JsonNodeFactory.instance
                .objectNode()
                .put("issuer", issuer.url())
                .put("jwks_uri", issuer.url() + KEYS);
        document.putArray("response_types_supported").add("id_token");
        document.putArray("subject_types_supported").add("public");
        document.putArray("id_token_signing_alg_values_supported").add(SigningKey.ALGORITHM);
        return document;
    }

    private ObjectNode keys() {
        ObjectNode document = JsonNodeFactory.instance.objectNode();
        document.putArray("keys").add(issuer.key().toPublicJwk());
        return document;
    }
}
