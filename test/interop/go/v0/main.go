// A client and an agent on a2a-go 0.3.
package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/a2aclient"
	"github.com/a2aproject/a2a-go/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/a2agrpc"
	"github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/a2asrv/eventqueue"
	"github.com/a2aproject/a2a-go/a2asrv/push"

	"harness"
)

type scripted struct{}

func status(turn *a2asrv.RequestContext, state a2a.TaskState, text string) a2a.Event {
	event := a2a.NewStatusUpdateEvent(turn, state, nil)
	if text != "" {
		event.Status.Message = a2a.NewMessageForTask(a2a.MessageRoleAgent, turn, a2a.TextPart{Text: text})
	}
	event.Final = state != a2a.TaskStateWorking
	return event
}

func (scripted) Execute(ctx context.Context, turn *a2asrv.RequestContext, queue eventqueue.Queue) error {
	var events []a2a.Event
	if turn.StoredTask == nil {
		events = append(events, a2a.NewSubmittedTask(turn, turn.Message))
	}
	events = append(events, status(turn, a2a.TaskStateWorking, ""))
	first, _ := turn.Message.Parts[0].(a2a.TextPart)
	command, argument, _ := strings.Cut(first.Text, " ")
	switch command {
	case "wait":
	case "ask":
		events = append(events, status(turn, a2a.TaskStateInputRequired, "Which city?"))
	case "fail":
		events = append(events, status(turn, a2a.TaskStateFailed, "It went wrong"))
	case "chunks":
		count, _ := strconv.Atoi(argument)
		for index := range count {
			chunk := a2a.NewArtifactUpdateEvent(turn, "answer", a2a.TextPart{Text: fmt.Sprintf("%d ", index)})
			chunk.Append, chunk.LastChunk = index > 0, index == count-1
			events = append(events, chunk)
		}
		events = append(events, status(turn, a2a.TaskStateCompleted, ""))
	default:
		parts := slices.Clone(turn.Message.Parts)
		for _, part := range turn.Message.Parts {
			filePart, _ := part.(a2a.FilePart)
			if file, ok := filePart.File.(a2a.FileBytes); ok {
				content, err := base64.StdEncoding.DecodeString(file.Bytes)
				if err != nil {
					return err
				}
				parts = append(parts, a2a.TextPart{Text: harness.Digest(content)})
			}
		}
		events = append(events, a2a.NewArtifactEvent(turn, parts...), status(turn, a2a.TaskStateCompleted, ""))
	}
	for _, event := range events {
		if err := queue.Write(ctx, event); err != nil {
			return err
		}
	}
	if command == "wait" {
		<-ctx.Done()
	}
	return nil
}

func (scripted) Cancel(ctx context.Context, turn *a2asrv.RequestContext, queue eventqueue.Queue) error {
	return queue.Write(ctx, status(turn, a2a.TaskStateCanceled, ""))
}

func startAgent(_ context.Context, args harness.Args) (any, error) {
	var card a2a.AgentCard
	listeners, err := harness.Listen(args, &card)
	if err != nil {
		return nil, err
	}
	handler := a2asrv.NewHandler(scripted{}, a2asrv.WithPushNotifications(push.NewInMemoryStore(), push.NewHTTPPushSender(nil)))
	listeners.Mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&card))
	if args.Binding == "GRPC" {
		a2agrpc.NewHandler(handler).RegisterWith(listeners.GRPC)
	} else {
		listeners.Mux.Handle("/", a2asrv.NewJSONRPCHandler(handler))
	}
	return listeners.Start(), nil
}

var clients sync.Map

func connect(ctx context.Context, args harness.Args) (any, error) {
	card, err := agentcard.DefaultResolver.Resolve(ctx, args.URL)
	if err != nil {
		return nil, err
	}
	headers := a2aclient.CallMeta{}
	for name, value := range args.Headers {
		headers[name] = []string{value}
	}
	credentials := a2aclient.NewInMemoryCredentialsStore()
	for scheme, value := range args.Credentials {
		credentials.Set("session", a2a.SecuritySchemeName(scheme), a2aclient.AuthCredential(value))
	}
	// Only the binding under test is registered, so that the SDK cannot fall back on another.
	transport := map[string]a2aclient.FactoryOption{
		"JSONRPC": a2aclient.WithJSONRPCTransport(nil),
		"GRPC":    a2aclient.WithGRPCTransport(harness.Plaintext),
	}[args.Binding]
	client, err := a2aclient.NewFromCard(ctx, card, a2aclient.WithDefaultsDisabled(), transport,
		a2aclient.WithInterceptors(a2aclient.NewStaticCallMetaInjector(headers), &a2aclient.AuthInterceptor{Service: credentials}))
	clients.Store(args.Client, client)
	return card, err
}

func call[Request, Result any](method func(*a2aclient.Client, context.Context, *Request) (Result, error)) harness.Operation {
	return func(ctx context.Context, args harness.Args) (any, error) {
		var request Request
		if err := json.Unmarshal(args.Params, &request); err != nil {
			return nil, err
		}
		client, _ := clients.Load(args.Client)
		return method(client.(*a2aclient.Client), a2aclient.WithSessionID(ctx, "session"), &request)
	}
}

func stream(client *a2aclient.Client, ctx context.Context, request *a2a.MessageSendParams) ([]a2a.Event, error) {
	events := []a2a.Event{}
	for event, err := range client.SendStreamingMessage(ctx, request) {
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}

func main() {
	harness.Serve(map[string]harness.Operation{
		"startAgent": startAgent,
		"connect":    connect,
		"send":       call((*a2aclient.Client).SendMessage),
		"stream":     call(stream),
		"get":        call((*a2aclient.Client).GetTask),
		"cancel":     call((*a2aclient.Client).CancelTask),
		"setWebhook": call((*a2aclient.Client).SetTaskPushConfig),
	}, map[string]error{"ErrTaskNotFound": a2a.ErrTaskNotFound})
}
