package dev.sluice.server;

import dev.sluice.server.admin.Parts;
import dev.sluice.server.push.IssuerPages;
import dev.sluice.server.push.TokenIssuer;
import dev.sluice.server.transport.HttpFront;
import dev.sluice.server.transport.PubsubApi;

/** Puts together what stands between the port and the API. */
final class Front {
    private Front() {}

    static HttpFront of(Options options, Parts parts, PubsubApi api, TokenIssuer issuer, Workers workers) {
        return new HttpFront(
                options.address(), options.tls(), api, new IssuerPages(issuer, workers.calls()), options.project());
    }
}
