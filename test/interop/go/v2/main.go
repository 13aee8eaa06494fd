// A client and an agent on a2a-go 2.x, which speaks A2A 1.0.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	a2agrpc "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/push"

	"harness"
)

type scripted struct{}

func status(turn *a2asrv.ExecutorContext, state a2a.TaskState, text string) a2a.Event {
	event := a2a.NewStatusUpdateEvent(turn, state, nil)
	if text != "" {
		event.Status.Message = a2a.NewMessageForTask(a2a.MessageRoleAgent, turn, a2a.NewTextPart(text))
	}
	return event
}

func (scripted) Execute(ctx context.Context, turn *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	var events []a2a.Event
	if turn.StoredTask == nil {
		events = append(events, a2a.NewSubmittedTask(turn, turn.Message))
	}
	events = append(events, status(turn, a2a.TaskStateWorking, ""))
	command, argument, _ := strings.Cut(turn.Message.Parts[0].Text(), " ")
	switch command {
	case "wait":
	case "ask":
		events = append(events, status(turn, a2a.TaskStateInputRequired, "Which city?"))
	case "fail":
		events = append(events, status(turn, a2a.TaskStateFailed, "It went wrong"))
	case "chunks":
		count, _ := strconv.Atoi(argument)
		for index := range count {
			chunk := a2a.NewArtifactUpdateEvent(turn, "answer", a2a.NewTextPart(fmt.Sprintf("%d ", index)))
			chunk.Append, chunk.LastChunk = index > 0, index == count-1
			events = append(events, chunk)
		}
		events = append(events, status(turn, a2a.TaskStateCompleted, ""))
	default:
		parts := slices.Clone(turn.Message.Parts)
		for _, part := range turn.Message.Parts {
			if content, ok := part.Content.(a2a.Raw); ok {
				parts = append(parts, a2a.NewTextPart(harness.Digest(content)))
			}
		}
		events = append(events, a2a.NewArtifactEvent(turn, parts...), status(turn, a2a.TaskStateCompleted, ""))
	}
	return func(yield func(a2a.Event, error) bool) {
		for _, event := range events {
			if !yield(event, nil) {
				return
			}
		}
		if command == "wait" {
			<-ctx.Done()
		}
	}
}

func (scripted) Cancel(_ context.Context, turn *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) { yield(status(turn, a2a.TaskStateCanceled, ""), nil) }
}

func startAgent(_ context.Context, args harness.Args) (any, error) {
	var card a2a.AgentCard
	listeners, err := harness.Listen(args, &card)
	if err != nil {
		return nil, err
	}
	handler := a2asrv.NewHandler(scripted{}, a2asrv.WithPushNotifications(push.NewInMemoryStore(), push.NewHTTPPushSender(nil)))
	listeners.Mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&card))
	switch args.Binding {
	case "JSONRPC":
		listeners.Mux.Handle("/", a2asrv.NewJSONRPCHandler(handler))
	case "HTTP+JSON":
		listeners.Mux.Handle("/", a2asrv.NewRESTHandler(handler))
	default:
		a2agrpc.NewHandler(handler).RegisterWith(listeners.GRPC)
	}
	return listeners.Start(), nil
}

type connection struct {
	client  *a2aclient.Client
	headers a2aclient.ServiceParams
}

var connections sync.Map

func connect(ctx context.Context, args harness.Args) (any, error) {
	card, err := agentcard.DefaultResolver.Resolve(ctx, args.URL)
	if err != nil {
		return nil, err
	}
	headers := a2aclient.ServiceParams{}
	for name, value := range args.Headers {
		headers[name] = []string{value}
	}
	credentials := a2aclient.NewInMemoryCredentialsStore()
	for scheme, value := range args.Credentials {
		credentials.Set("session", a2a.SecuritySchemeName(scheme), a2aclient.AuthCredential(value))
	}
	// Only the binding under test is registered, so that the SDK cannot fall back on another.
	transport := map[string]a2aclient.FactoryOption{
		"JSONRPC":   a2aclient.WithJSONRPCTransport(nil),
		"HTTP+JSON": a2aclient.WithRESTTransport(nil),
		"GRPC":      a2agrpc.WithGRPCTransport(harness.Plaintext),
	}[args.Binding]
	client, err := a2aclient.NewFromCard(ctx, card, a2aclient.WithDefaultsDisabled(), transport,
		a2aclient.WithCallInterceptors(&a2aclient.AuthInterceptor{Service: credentials}))
	connections.Store(args.Client, connection{client, headers})
	return card, err
}

func call[Request, Result any](method func(*a2aclient.Client, context.Context, *Request) (Result, error)) harness.Operation {
	return func(ctx context.Context, args harness.Args) (any, error) {
		var request Request
		if err := json.Unmarshal(args.Params, &request); err != nil {
			return nil, err
		}
		stored, _ := connections.Load(args.Client)
		found := stored.(connection)
		ctx = a2aclient.AttachServiceParams(a2aclient.AttachSessionID(ctx, "session"), found.headers)
		return method(found.client, ctx, &request)
	}
}

func send(client *a2aclient.Client, ctx context.Context, request *a2a.SendMessageRequest) (a2a.StreamResponse, error) {
	result, err := client.SendMessage(ctx, request)
	return a2a.StreamResponse{Event: result}, err
}

func stream(client *a2aclient.Client, ctx context.Context, request *a2a.SendMessageRequest) ([]a2a.StreamResponse, error) {
	events := []a2a.StreamResponse{}
	for event, err := range client.SendStreamingMessage(ctx, request) {
		if err != nil {
			return nil, err
		}
		events = append(events, a2a.StreamResponse{Event: event})
	}
	return events, nil
}

func main() {
	harness.Serve(map[string]harness.Operation{
		"startAgent": startAgent,
		"connect":    connect,
		"send":       call(send),
		"stream":     call(stream),
		"get":        call((*a2aclient.Client).GetTask),
		"cancel":     call((*a2aclient.Client).CancelTask),
		"setWebhook": call((*a2aclient.Client).CreateTaskPushConfig),
	}, map[string]error{"ErrTaskNotFound": a2a.ErrTaskNotFound})
}
