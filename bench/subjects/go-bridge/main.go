// The gateway that a2a-go 2.x can be made into: its JSON-RPC server before its client, with no task store.
// It serves the version that the agent does not speak. Usage: <agent URL> <agent's version>
package main

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"log"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

// bridge has the two operations that are measured. It calls the client's transport, which skips its interceptors.
type bridge struct {
	a2asrv.RequestHandler
	agent   a2aclient.Transport
	headers a2aclient.ServiceParams
}

func (b bridge) SendMessage(ctx context.Context, request *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	return b.agent.SendMessage(ctx, b.headers, request)
}

func (b bridge) SendStreamingMessage(ctx context.Context, request *a2a.SendMessageRequest) iter.Seq2[a2a.Event, error] {
	return b.agent.SendStreamingMessage(ctx, b.headers, request)
}

func handlerFor(url, version string) http.Handler {
	// Go's default keeps two idle connections to a host, and would dial for most calls.
	pool := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true}}
	headers := a2aclient.ServiceParams{a2a.SvcParamVersion: {version}}
	if version == "1.0" {
		return a2av0.NewJSONRPCHandler(bridge{agent: a2aclient.NewJSONRPCTransport(url, pool), headers: headers})
	}
	agent := a2av0.NewJSONRPCTransport(a2av0.JSONRPCTransportConfig{URL: url, Client: pool})
	return a2asrv.NewJSONRPCHandler(bridge{agent: agent, headers: headers})
}

func main() {
	debug.SetGCPercent(400)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(http.Serve(listener, handlerFor(os.Args[1], os.Args[2]))) }()
	fmt.Printf("http://%s\n", listener.Addr())

	// Each line from the runner asks for the CPU time so far, in µs. The end of its input ends the process.
	for questions := bufio.NewScanner(os.Stdin); questions.Scan(); {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			log.Fatal(err)
		}
		fmt.Println((usage.Utime.Nano() + usage.Stime.Nano()) / 1000)
	}
}
