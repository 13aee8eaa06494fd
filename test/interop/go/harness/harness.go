// Package harness holds what the Go peers share. The protocol is described in ../../peers.js.
package harness

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// Args are the arguments of every operation.
type Args struct {
	Client, URL, Binding, Key string
	Headers, Credentials      map[string]string
	Card, Params              json.RawMessage
}

// Operation answers one request.
type Operation func(context.Context, Args) (any, error)

// Plaintext dials gRPC without TLS.
var Plaintext = grpc.WithTransportCredentials(insecure.NewCredentials())

// Serve answers requests until stdin closes. An error's type is the name of the sentinel that it wraps.
func Serve(operations map[string]Operation, sentinels map[string]error) {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var writing sync.Mutex
	for {
		var request struct {
			ID   int
			Op   string
			Args Args
		}
		if input.Decode(&request) != nil {
			return
		}
		go func() {
			result, err := operations[request.Op](context.Background(), request.Args)
			answer := map[string]any{"id": request.ID, "result": result}
			if err != nil {
				failure := map[string]string{"type": typeOf(err, sentinels), "message": err.Error()}
				answer = map[string]any{"id": request.ID, "error": failure}
			}
			writing.Lock()
			defer writing.Unlock()
			if err := output.Encode(answer); err != nil {
				log.Fatal(err)
			}
		}()
	}
}

func typeOf(err error, sentinels map[string]error) string {
	for name, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			return name
		}
	}
	return "error"
}

// Digest is the SHA-256 of content, in hex.
func Digest(content []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(content))
}

// Listeners are the loopback ports of one agent, bound first so that its card can name them.
type Listeners struct {
	Mux        *http.ServeMux
	GRPC       *grpc.Server
	http, grpc net.Listener
	key        string
}

// Listen binds the ports, and decodes the card that names them.
func Listen(args Args, card any) (*Listeners, error) {
	l := &Listeners{Mux: http.NewServeMux(), key: args.Key}
	var err error
	if l.http, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	address := l.url()
	if args.Binding == "GRPC" {
		if l.grpc, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return nil, err
		}
		address = l.grpc.Addr().String()
		l.GRPC = grpc.NewServer(grpc.UnaryInterceptor(l.checkUnary), grpc.StreamInterceptor(l.checkStream))
	}
	return l, json.Unmarshal([]byte(strings.ReplaceAll(string(args.Card), "{address}", address)), card)
}

// Start serves, and returns the agent's URL.
func (l *Listeners) Start() string {
	go func() { log.Fatal(http.Serve(l.http, http.HandlerFunc(l.checkHTTP))) }()
	if l.GRPC != nil {
		go func() { log.Fatal(l.GRPC.Serve(l.grpc)) }()
	}
	return l.url()
}

func (l *Listeners) url() string { return "http://" + l.http.Addr().String() }

func (l *Listeners) allows(keys []string) bool { return l.key == "" || slices.Contains(keys, l.key) }

func (l *Listeners) checkHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path, "/.well-known/") && !l.allows(r.Header.Values("x-api-key")) {
		http.Error(w, "No key", http.StatusUnauthorized)
		return
	}
	l.Mux.ServeHTTP(w, r)
}

func (l *Listeners) checkUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	if !l.allows(metadata.ValueFromIncomingContext(ctx, "x-api-key")) {
		return nil, status.Error(codes.Unauthenticated, "No key")
	}
	return next(ctx, request)
}

func (l *Listeners) checkStream(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
	if !l.allows(metadata.ValueFromIncomingContext(stream.Context(), "x-api-key")) {
		return status.Error(codes.Unauthenticated, "No key")
	}
	return next(server, stream)
}
