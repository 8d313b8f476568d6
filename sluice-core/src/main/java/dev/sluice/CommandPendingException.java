package dev.sluice;

/**
 * A command is stored, but some partition has not confirmed it yet, for example because its member has died and the group has not
 * noticed. The command will still take effect there, before that partition's next owner delivers anything. Do not send it again.
 *
 * <p>If Kafka did not even confirm that it stored the command, the message says so. {@link SluiceAdmin#describe} then shows what happened.
 */
public final class CommandPendingException extends SluiceException {
    private static final long serialVersionUID = 1L;

    public CommandPendingException(String message) {
        super(message);
    }
}
