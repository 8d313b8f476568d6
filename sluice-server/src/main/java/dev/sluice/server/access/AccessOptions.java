package dev.sluice.server.access;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The operator's tokens and grants. Immutable. It holds only the tokens' digests, and no message quotes one. */
public final class AccessOptions {
    public static final AccessOptions NONE = new AccessOptions(Map.of(), List.of());

    private static final int SHORTEST_SECRET = 16;

    private final Map<HashCode, Principal> principals;
    private final List<Grant> grants;

    private AccessOptions(Map<HashCode, Principal> principals, List<Grant> grants) {
        this.principals = principals;
        this.grants = grants;
    }

    public AccessOptions withToken(String principal, String secret) {
        checkArgument(
                secret.length() >= SHORTEST_SECRET && secret.matches("[!-~]+"),
                "token must be at least %s characters of ASCII with no spaces, as `openssl rand -hex 32` makes",
                SHORTEST_SECRET);
        return with(principal, digest(secret));
    }

    public AccessOptions withTokenSha256(String principal, String hex) {
        checkArgument(hex.matches("\\p{XDigit}{64}"), "tokenSha256 must be 64 hexadecimal digits");
        HashCode digest = HashCode.fromString(hex.toLowerCase(Locale.ROOT));
        checkArgument(!digest.equals(digest("")), "tokenSha256 is the digest of an empty token");
        return with(principal, digest);
    }

    public AccessOptions withGrant(String principal, String role, String resource) {
        return new AccessOptions(
                principals,
                ImmutableList.<Grant>builder()
                        .addAll(grants)
                        .add(Grant.of(principal, role, resource))
                        .build());
    }

    /** Whether callers need a token. */
    public boolean enforced() {
        return !principals.isEmpty();
    }

    /** Refuses grants that would leave the server open although the operator meant to close it. */
    public void requireComplete() {
        checkArgument(grants.isEmpty() || enforced(), "grant has no effect without a token: anybody could do anything");
    }

    /** The look-up is by digest, so its timing tells nothing about any secret. */
    public Optional<Principal> holderOf(String secret) {
        return Optional.ofNullable(principals.get(digest(secret)));
    }

    /** One for each token with its principal, for comparing servers. Not even a token's digest can be read from it. */
    public Set<String> tokenFingerprints() {
        return principals.entrySet().stream()
                .map(token ->
                        digest(token.getKey() + " " + token.getValue().name()).toString())
                .collect(Collectors.toUnmodifiableSet());
    }

    /** One for each grant, for comparing servers. */
    public Set<String> grantDescriptions() {
        return grants.stream()
                .map(grant -> grant.member() + " " + grant.role().name() + " " + grant.resource())
                .collect(Collectors.toUnmodifiableSet());
    }

    List<Grant> grants() {
        return grants;
    }

    private AccessOptions with(String name, HashCode digest) {
        Principal principal = Principal.named(name);
        checkArgument(
                principals.getOrDefault(digest, principal).equals(principal),
                "token is given to two principals: each needs its own");
        return new AccessOptions(
                ImmutableMap.<HashCode, Principal>builder()
                        .putAll(principals)
                        .put(digest, principal)
                        .buildKeepingLast(),
                grants);
    }

    private static HashCode digest(String secret) {
        return Hashing.sha256().hashString(secret, UTF_8);
    }
}
