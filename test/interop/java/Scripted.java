import io.a2a.server.agentexecution.AgentExecutor;
import io.a2a.server.agentexecution.RequestContext;
import io.a2a.server.events.EventQueue;
import io.a2a.server.tasks.TaskUpdater;
import io.a2a.spec.FilePart;
import io.a2a.spec.FileWithBytes;
import io.a2a.spec.Message;
import io.a2a.spec.Part;
import io.a2a.spec.Task;
import io.a2a.spec.TaskState;
import io.a2a.spec.TaskStatus;
import io.a2a.spec.TextPart;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;

/** Follows ../../peers/script.js. */
final class Scripted implements AgentExecutor {
  @Override
  public void execute(RequestContext turn, EventQueue queue) {
    var task = new TaskUpdater(turn, queue);
    if (turn.getTask() == null) {
      queue.enqueueEvent(new Task.Builder()
          .id(turn.getTaskId())
          .contextId(turn.getContextId())
          .status(new TaskStatus(TaskState.SUBMITTED))
          .history(turn.getMessage())
          .build());
    }
    task.startWork();
    List<Part<?>> parts = turn.getMessage().getParts();
    String[] words = (parts.get(0) instanceof TextPart first ? first.getText() : "").split(" ");
    switch (words[0]) {
      case "wait" -> {}
      case "ask" -> task.requiresInput(say(task, "Which city?"), true);
      case "fail" -> task.fail(say(task, "It went wrong"));
      case "chunks" -> {
        int count = Integer.parseInt(words[1]);
        for (int index = 0; index < count; index++) {
          task.addArtifact(List.of(new TextPart(index + " ")), "answer", null, null, index > 0, index == count - 1);
        }
        task.complete();
      }
      default -> {
        task.addArtifact(withDigests(parts));
        task.complete();
      }
    }
  }

  @Override
  public void cancel(RequestContext turn, EventQueue queue) {
    new TaskUpdater(turn, queue).cancel();
  }

  private static Message say(TaskUpdater task, String text) {
    return task.newAgentMessage(List.of(new TextPart(text)), null);
  }

  private static List<Part<?>> withDigests(List<Part<?>> parts) {
    var echo = new ArrayList<>(parts);
    for (Part<?> part : parts) {
      if (part instanceof FilePart filePart && filePart.getFile() instanceof FileWithBytes file) {
        echo.add(new TextPart(digest(Base64.getDecoder().decode(file.bytes()))));
      }
    }
    return echo;
  }

  private static String digest(byte[] content) {
    try {
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(content));
    } catch (NoSuchAlgorithmException error) {
      throw new IllegalStateException(error);
    }
  }
}
