import static io.a2a.util.Utils.OBJECT_MAPPER;

import com.fasterxml.jackson.databind.JsonNode;
import io.a2a.server.events.InMemoryQueueManager;
import io.a2a.server.requesthandlers.DefaultRequestHandler;
import io.a2a.server.requesthandlers.RequestHandler;
import io.a2a.server.tasks.BasePushNotificationSender;
import io.a2a.server.tasks.InMemoryPushNotificationConfigStore;
import io.a2a.server.tasks.InMemoryTaskStore;
import io.a2a.spec.AgentCard;
import io.a2a.transport.grpc.handler.CallContextFactory;
import io.a2a.transport.grpc.handler.GrpcHandler;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.vertx.core.Vertx;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.handler.BodyHandler;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Starts agents, each on loopback ports of its own. */
final class Agents {
  private static final Vertx VERTX = Vertx.vertx();
  private static final String HOST = "127.0.0.1";

  static String start(JsonNode args) throws Exception {
    String binding = args.get("binding").asText();
    String key = args.get("key").asText();
    Router router = Router.router(VERTX);
    var listening = VERTX.createHttpServer().requestHandler(router).listen(0, HOST);
    String url = "http://" + HOST + ":" + listening.toCompletionStage().toCompletableFuture().get().actualPort();

    RequestHandler handler = newHandler();
    // The card names the gRPC port, and the gRPC service needs the card.
    var laterCard = new CompletableFuture<AgentCard>();
    String address = binding.equals("GRPC") ? serveGrpc(handler, laterCard, key) : url;
    var card = OBJECT_MAPPER.readValue(args.get("card").toString().replace("{address}", address), AgentCard.class);
    laterCard.complete(card);

    router.route().handler(BodyHandler.create(false)).handler(call -> {
      boolean isOpen = key.isEmpty() || call.normalizedPath().startsWith("/.well-known/");
      if (isOpen || key.equals(call.request().getHeader("x-api-key"))) call.next();
      else call.response().setStatusCode(401).end();
    });
    if (binding.equals("HTTP+JSON")) {
      Routes.mount(router, new io.a2a.server.rest.quarkus.A2AServerRoutes(), OrderedHandlers.rest(card, handler));
    } else if (binding.equals("JSONRPC")) {
      Routes.mount(router, new io.a2a.server.apps.quarkus.A2AServerRoutes(), OrderedHandlers.jsonRpc(card, handler));
    } else {
      router.get("/.well-known/agent-card.json").handler(call -> Routes.respond(call, card));
    }
    return url;
  }

  private static RequestHandler newHandler() {
    var tasks = new InMemoryTaskStore();
    var webhooks = new InMemoryPushNotificationConfigStore();
    var sender = new BasePushNotificationSender(webhooks);
    return DefaultRequestHandler.create(new Scripted(), tasks, new InMemoryQueueManager(tasks), webhooks, sender, Peer.THREADS);
  }

  private static String serveGrpc(RequestHandler handler, CompletableFuture<AgentCard> card, String key) throws IOException {
    var service = new GrpcHandler() {
      @Override
      protected RequestHandler getRequestHandler() {
        return handler;
      }

      @Override
      protected AgentCard getAgentCard() {
        return card.join();
      }

      @Override
      protected CallContextFactory getCallContextFactory() {
        return null;
      }

      @Override
      protected Executor getExecutor() {
        return Peer.THREADS;
      }
    };
    var builder = NettyServerBuilder.forAddress(new InetSocketAddress(HOST, 0));
    return HOST + ":" + builder.addService(service).intercept(demanding(key)).build().start().getPort();
  }

  private static ServerInterceptor demanding(String key) {
    var header = Metadata.Key.of("x-api-key", Metadata.ASCII_STRING_MARSHALLER);
    return new ServerInterceptor() {
      @Override
      public <I, O> ServerCall.Listener<I> interceptCall(ServerCall<I, O> call, Metadata headers, ServerCallHandler<I, O> next) {
        if (key.isEmpty() || key.equals(headers.get(header))) return next.startCall(call, headers);
        call.close(Status.UNAUTHENTICATED.withDescription("No key"), new Metadata());
        return new ServerCall.Listener<>() {};
      }
    };
  }
}
