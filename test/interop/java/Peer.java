import static io.a2a.util.Utils.OBJECT_MAPPER;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.a2a.server.AgentCardValidator;
import io.a2a.spec.JSONRPCError;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A client and an agent on a2a-java 0.3. The protocol is described in ../peers.js. */
public final class Peer {
  static final ExecutorService THREADS = Executors.newCachedThreadPool();
  private static final PrintStream OUTPUT = new PrintStream(System.out, true, UTF_8);

  public static void main(String[] arguments) throws Exception {
    System.setOut(System.err);
    // It wants every card to offer every binding on the class path, and these agents offer one each.
    System.setProperty(AgentCardValidator.SKIP_PROPERTY, "true");
    var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      JsonNode request = OBJECT_MAPPER.readTree(line);
      THREADS.execute(() -> OUTPUT.println(answer(request)));
    }
    Runtime.getRuntime().halt(0);
  }

  private static JsonNode answer(JsonNode request) {
    String operation = request.get("op").asText();
    JsonNode args = request.get("args");
    try {
      Object result = switch (operation) {
        case "startAgent" -> Agents.start(args);
        case "connect" -> Caller.connect(args);
        default -> Caller.named(args.get("client").asText()).call(operation, args.get("params"));
      };
      return OBJECT_MAPPER.valueToTree(Map.of("id", request.get("id"), "result", result));
    } catch (Throwable error) {
      var failure = Map.of("type", typeOf(error), "message", error.toString());
      return OBJECT_MAPPER.valueToTree(Map.of("id", request.get("id"), "error", failure));
    }
  }

  /** The SDK gives an A2A error as the cause of its own exception. */
  private static String typeOf(Throwable error) {
    while (!(error instanceof JSONRPCError) && error.getCause() != null) error = error.getCause();
    return error.getClass().getSimpleName();
  }
}
