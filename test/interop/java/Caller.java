import static io.a2a.util.Utils.OBJECT_MAPPER;

import com.fasterxml.jackson.databind.JsonNode;
import io.a2a.client.Client;
import io.a2a.client.ClientBuilder;
import io.a2a.client.ClientEvent;
import io.a2a.client.MessageEvent;
import io.a2a.client.TaskEvent;
import io.a2a.client.TaskUpdateEvent;
import io.a2a.client.config.ClientConfig;
import io.a2a.client.http.A2ACardResolver;
import io.a2a.client.http.A2AHttpClient;
import io.a2a.client.http.JdkA2AHttpClient;
import io.a2a.client.transport.grpc.GrpcTransport;
import io.a2a.client.transport.grpc.GrpcTransportConfigBuilder;
import io.a2a.client.transport.jsonrpc.JSONRPCTransport;
import io.a2a.client.transport.jsonrpc.JSONRPCTransportConfigBuilder;
import io.a2a.client.transport.rest.RestTransport;
import io.a2a.client.transport.rest.RestTransportConfigBuilder;
import io.a2a.client.transport.spi.interceptors.ClientCallContext;
import io.a2a.client.transport.spi.interceptors.auth.AuthInterceptor;
import io.a2a.spec.A2AClientException;
import io.a2a.spec.AgentCard;
import io.a2a.spec.MessageSendParams;
import io.a2a.spec.TaskIdParams;
import io.a2a.spec.TaskPushNotificationConfig;
import io.a2a.spec.TaskQueryParams;
import io.a2a.spec.TaskStatusUpdateEvent;
import io.grpc.Channel;
import io.grpc.ManagedChannelBuilder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/** The SDK's client for one agent, on one binding. */
record Caller(AgentCard card, String binding, ClientCallContext context, AuthInterceptor auth) {
  private static final Map<String, Caller> CALLERS = new ConcurrentHashMap<>();
  private static final Map<String, Channel> CHANNELS = new ConcurrentHashMap<>();
  private static final A2AHttpClient HTTP = new JdkA2AHttpClient();

  static AgentCard connect(JsonNode args) throws Exception {
    AgentCard card = new A2ACardResolver(HTTP, args.get("url").asText()).getAgentCard();
    var headers = new HashMap<String, String>();
    args.get("headers").properties().forEach(header -> headers.put(header.getKey(), header.getValue().asText()));
    var auth = new AuthInterceptor((scheme, context) -> args.get("credentials").path(scheme).textValue());
    var caller = new Caller(card, args.get("binding").asText(), new ClientCallContext(Map.of(), headers), auth);
    // This fails if the card does not offer the binding.
    caller.client(ClientConfig.builder());
    CALLERS.put(args.get("client").asText(), caller);
    return card;
  }

  static Caller named(String name) {
    return CALLERS.get(name);
  }

  Object call(String operation, JsonNode params) throws Exception {
    if (operation.equals("send")) return send(params, false).get(0);
    if (operation.equals("stream")) return send(params, true);
    Client client = client(ClientConfig.builder());
    String id = params.path("id").asText();
    return switch (operation) {
      case "get" -> client.getTask(new TaskQueryParams(id), context);
      case "cancel" -> client.cancelTask(new TaskIdParams(id), context);
      case "setWebhook" -> client.setTaskPushNotificationConfiguration(
          OBJECT_MAPPER.treeToValue(params, TaskPushNotificationConfig.class), context);
      default -> throw new IllegalArgumentException(operation);
    };
  }

  private List<Object> send(JsonNode json, boolean streaming) throws Exception {
    var params = OBJECT_MAPPER.treeToValue(json, MessageSendParams.class);
    var config = ClientConfig.builder()
        .setStreaming(streaming)
        .setPolling(!params.configuration().blocking())
        .setPushNotificationConfig(params.configuration().pushNotificationConfig());
    var events = new CopyOnWriteArrayList<Object>();
    var ended = new CompletableFuture<List<Object>>();
    // Only JSON-RPC tells of a stream's end, by a null error. On the others, the final event must do.
    BiConsumer<ClientEvent, AgentCard> onEvent = (wrapped, from) -> {
      Object event = unwrap(wrapped);
      events.add(event);
      if (!streaming || event instanceof TaskStatusUpdateEvent update && update.isFinal()) ended.complete(events);
    };
    client(config).sendMessage(params.message(), List.of(onEvent), error -> {
      if (error == null) ended.complete(events);
      else ended.completeExceptionally(error);
    }, context);
    return ended.get(20, TimeUnit.SECONDS);
  }

  private static Object unwrap(ClientEvent event) {
    if (event instanceof TaskUpdateEvent update) return update.getUpdateEvent();
    return event instanceof TaskEvent task ? task.getTask() : ((MessageEvent) event).getMessage();
  }

  /** The SDK takes a call's settings from its client. Only the binding under test is registered. */
  private Client client(ClientConfig.Builder config) throws A2AClientException {
    ClientBuilder builder = Client.builder(card).clientConfig(config.build());
    switch (binding) {
      case "JSONRPC" -> builder.withTransport(
          JSONRPCTransport.class, new JSONRPCTransportConfigBuilder().httpClient(HTTP).addInterceptor(auth));
      case "HTTP+JSON" -> builder.withTransport(
          RestTransport.class, new RestTransportConfigBuilder().httpClient(HTTP).addInterceptor(auth));
      default -> builder.withTransport(
          GrpcTransport.class, new GrpcTransportConfigBuilder().channelFactory(Caller::channelTo).addInterceptor(auth));
    }
    return builder.build();
  }

  private static Channel channelTo(String address) {
    return CHANNELS.computeIfAbsent(address, target -> ManagedChannelBuilder.forTarget(target).usePlaintext().build());
  }
}
