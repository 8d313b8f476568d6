package dev.sluice.cli.serve;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.cli.admin.RequestContext;
import dev.sluice.cli.admin.ResourceSettings;
import dev.sluice.cli.settings.LayeredSettings;
import dev.sluice.cli.settings.SettingValue;
import dev.sluice.cli.settings.YamlSection;
import dev.sluice.server.SluiceServer;
import dev.sluice.spi.SettingException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import picocli.CommandLine.ParameterException;

/**
 * Reads the settings that only the YAML file can hold: tokens, grants, and the topics and subscriptions to make at
 * start.
 */
final class FileOnlySettings {
    static final List<String> KEYS = List.of("tokens", "grants", "topics", "subscriptions");

    private final SluiceServer.Builder server;
    private final String project;
    private final List<String> summary = new ArrayList<>();
    boolean hasTokens;

    FileOnlySettings(SluiceServer.Builder server, String project, Map<String, YamlSection> sections) {
        this.server = server;
        this.project = project;
        Optional.ofNullable(sections.get("tokens")).ifPresent(all -> all.items().forEach(this::token));
        Optional.ofNullable(sections.get("grants")).ifPresent(this::grants);
        Optional.ofNullable(sections.get("topics"))
                .ifPresent(all -> all.entries().forEach(this::topic));
        Optional.ofNullable(sections.get("subscriptions"))
                .ifPresent(all -> all.entries().forEach(this::subscription));
    }

    List<String> describe() {
        return summary;
    }

    private void token(YamlSection token) {
        hasTokens = true;
        var entries = token.entries(List.of("principal", "secret", "sha256"));
        String principal = token.require("principal").text();
        boolean hashed = entries.containsKey("sha256");
        if (hashed == entries.containsKey("secret")) {
            throw token.refuse("a token needs either 'secret' or 'sha256'");
        }
        SettingValue secret = token.require(hashed ? "sha256" : "secret");
        try {
            var unused = hashed ? server.tokenSha256(principal, secret.text()) : server.token(principal, secret.text());
        } catch (SettingException e) {
            throw token.require(e.setting).refuse(String.valueOf(e.getMessage()));
        } catch (IllegalArgumentException e) {
            throw secret.refuse(String.valueOf(e.getMessage()).replaceFirst("^tokenSha256", "sha256"));
        }
        summary.add("token of " + principal);
    }

    private void grants(YamlSection all) {
        all.items().forEach(this::grant);
        try {
            server.check();
        } catch (IllegalArgumentException e) {
            throw all.refuse(String.valueOf(e.getMessage()));
        }
    }

    private void grant(YamlSection grant) {
        grant.entries(List.of("principal", "role", "resource"));
        String principal = grant.require("principal").text();
        String role = grant.require("role").text();
        String resource = grant.require("resource").text();
        try {
            server.grant(principal, role, resource);
        } catch (IllegalArgumentException e) {
            String key = e instanceof SettingException named ? named.setting : "resource";
            throw grant.require(key).refuse(String.valueOf(e.getMessage()));
        }
        summary.add("grant of " + role + " on " + resource + " to " + principal);
    }

    private void topic(String name, YamlSection section) {
        declare("topic", name, section, ResourceSettings.ofTopic(), Topic.newBuilder(), it -> server.topic(it.build()));
    }

    private void subscription(String name, YamlSection section) {
        declare(
                "subscription",
                name,
                section,
                ResourceSettings.ofSubscription(),
                Subscription.newBuilder(),
                it -> server.subscription(it.build()));
    }

    /** The keys are the options of the command that creates such a resource. */
    private <B extends Message.Builder> void declare(
            String noun, String name, YamlSection section, ResourceSettings settings, B resource, Consumer<B> add) {
        LayeredSettings layers = new LayeredSettings(settings);
        layers.addSection(section, List.of());
        RequestContext context = new RequestContext(project, layers.fill());
        String fullName = context.fullName(noun + "s", name);
        try {
            ObjectNode json = new ObjectMapper().valueToTree(settings.toRequest(context));
            JsonFormat.parser().merge(json.put("name", fullName).toString(), resource);
            add.accept(resource);
        } catch (ParameterException e) {
            throw layers.refuse(e);
        } catch (InvalidProtocolBufferException | IllegalArgumentException e) {
            String problem = String.valueOf(e.getMessage()).replaceFirst("^" + noun + " ", "");
            throw e instanceof SettingException named ? layers.refuse(named.setting, problem) : layers.refuse(problem);
        }
        summary.add(noun + " " + fullName);
    }
}
