import io.a2a.util.Utils;
import io.quarkus.vertx.web.Route;
import io.vertx.core.http.HttpMethod;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Inject;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.concurrent.Executor;

/**
 * Mounts the SDK's reference routes on Vert.x, as Quarkus does. Quarkus itself needs a build step, and holds one
 * agent to a process.
 */
final class Routes {
  /** An optional bean that nothing provides. The routes ask it only `isUnsatisfied()`. */
  private static final Object NO_BEAN =
      Proxy.newProxyInstance(Routes.class.getClassLoader(), new Class<?>[] {Instance.class}, (self, method, args) -> true);

  static void mount(Router router, Object routes, Object handler) throws IllegalAccessException {
    for (Field field : routes.getClass().getDeclaredFields()) {
      if (!field.isAnnotationPresent(Inject.class)) continue;
      field.setAccessible(true);
      field.set(routes, field.getType() == Executor.class ? Peer.THREADS : field.getType() == Instance.class ? NO_BEAN : handler);
    }
    for (Method method : routes.getClass().getMethods()) {
      Route declared = method.getAnnotation(Route.class);
      // The catch-all of HTTP+JSON has a pattern for its path, and so never matches.
      if (declared == null || declared.path().startsWith("^")) continue;
      var route = declared.regex().isEmpty() ? router.route(declared.path()) : router.routeWithRegex(declared.regex());
      for (var verb : declared.methods()) route.method(HttpMethod.valueOf(verb.name()));
      for (String type : declared.consumes()) route.consumes(type);
      route.blockingHandler(call -> invoke(routes, method, call), false);
    }
  }

  static void respond(RoutingContext call, Object body) {
    call.response().putHeader("content-type", "application/json").end(Utils.toJsonString(body));
  }

  private static void invoke(Object routes, Method method, RoutingContext call) {
    var arguments = Arrays.stream(method.getParameterTypes()).map(type -> type == String.class ? call.body().asString() : call);
    try {
      Object result = method.invoke(routes, arguments.toArray());
      if (result != null) respond(call, result);
    } catch (ReflectiveOperationException error) {
      call.fail(error);
    }
  }
}
