package dev.sluice.server.transport;

import com.google.api.HttpBody;
import com.google.protobuf.Empty;
import com.linecorp.armeria.common.HttpHeaderNames;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.common.HttpStatus;
import com.linecorp.armeria.common.MediaType;
import com.linecorp.armeria.common.ServerCacheControl;
import com.linecorp.armeria.server.ServerBuilder;
import com.linecorp.armeria.server.ServiceRequestContext;
import com.linecorp.armeria.server.file.FileService;
import java.util.concurrent.CompletableFuture;

/**
 * Serves the health probes, the meters and the console's files. The probes and the files say nothing about any
 * resource, so they need no permission. The console gets all that it shows through the API.
 */
final class OperatorRoutes {
    /** No outside asset, no inline script, no markup made from strings, and no framing by another site. */
    private static final String POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
            + " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
            + " require-trusted-types-for 'script'";

    private OperatorRoutes() {}

    static void addTo(ServerBuilder server, Authorizer authorizer, CallMeter meter) {
        Rpc<Empty, HttpBody> metrics = authorizer.guard(authorizer.operations().metrics);
        server.service("/livez", (context, request) -> HttpResponse.of("Ok\n"))
                .service("/readyz", (context, request) -> readiness(context, authorizer.readiness()))
                .service("/metrics", meter.meter((context, request) -> metrics(context, metrics), RestBody::new))
                .service("/console", (context, request) -> HttpResponse.ofRedirect("/console/"))
                .serviceUnder(
                        "/console/",
                        FileService.builder(OperatorRoutes.class.getClassLoader(), "dev/sluice/server/console")
                                .cacheControl(ServerCacheControl.REVALIDATED)
                                .setHeader(HttpHeaderNames.CONTENT_SECURITY_POLICY, POLICY)
                                .setHeader(HttpHeaderNames.X_CONTENT_TYPE_OPTIONS, "nosniff")
                                .build());
    }

    private static HttpResponse readiness(ServiceRequestContext context, Readiness server) {
        return server.whyUnready()
                .map(reason -> RestJson.error(context, reason))
                .orElseGet(() -> HttpResponse.of("Ok\n"));
    }

    private static HttpResponse metrics(ServiceRequestContext context, Rpc<Empty, HttpBody> metrics) {
        CompletableFuture<HttpResponse> response = new CompletableFuture<>();
        metrics.serve(
                Empty.getDefaultInstance(),
                context,
                body -> response.complete(HttpResponse.of(
                        HttpStatus.OK,
                        MediaType.parse(body.getContentType()),
                        body.getData().toByteArray())),
                reason -> response.complete(RestJson.error(context, reason)));
        return HttpResponse.of(response);
    }
}
