import io.a2a.server.ServerCallContext;
import io.a2a.server.requesthandlers.RequestHandler;
import io.a2a.spec.AgentCard;
import io.a2a.spec.SendStreamingMessageRequest;
import io.a2a.spec.SendStreamingMessageResponse;
import io.a2a.transport.jsonrpc.handler.JSONRPCHandler;
import io.a2a.transport.rest.handler.RestHandler;
import io.smallrye.mutiny.Multi;
import java.util.concurrent.Flow.Publisher;

/**
 * The SDK's HTTP handlers, less a race. When events come faster than they are written, its buffer may reorder or strand
 * them. These take every event at once into another buffer, so that the SDK's own stays empty.
 */
final class OrderedHandlers {
  static JSONRPCHandler jsonRpc(AgentCard card, RequestHandler handler) {
    return new JSONRPCHandler(card, handler, Peer.THREADS) {
      @Override
      public Publisher<SendStreamingMessageResponse> onMessageSendStream(
          SendStreamingMessageRequest request, ServerCallContext context) {
        return buffered(super.onMessageSendStream(request, context));
      }
    };
  }

  static RestHandler rest(AgentCard card, RequestHandler handler) {
    return new RestHandler(card, handler, Peer.THREADS) {
      @Override
      public HTTPRestResponse sendStreamingMessage(String body, ServerCallContext context) {
        HTTPRestResponse response = super.sendStreamingMessage(body, context);
        return response instanceof HTTPRestStreamingResponse stream
            ? new HTTPRestStreamingResponse(buffered(stream.getPublisher()))
            : response;
      }
    };
  }

  private static <T> Publisher<T> buffered(Publisher<T> events) {
    return Multi.createFrom().publisher(events).onOverflow().buffer(1024);
  }
}
