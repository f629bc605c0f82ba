package servertest

import (
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
)

// mishap is what a proxy does to a request.
type mishap int

const (
	none mishap = iota
	unavailable
	// A request is dropped before the server sees it, and a response after the server has acted.
	droppedRequest
	droppedResponse
	halfBody
	mishaps
)

// newProxy returns the URL of a proxy to a server.
func newProxy(t *testing.T, to *url.URL, choose func(*http.Request) mishap) string {
	t.Helper()
	forward := httputil.NewSingleHostReverseProxy(to)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		chosen := choose(request)
		switch chosen {
		case none:
			forward.ServeHTTP(w, request)
			return
		case unavailable:
			_, _ = io.Copy(io.Discard, request.Body)
			http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
			return
		case droppedRequest:
			panic(http.ErrAbortHandler)
		}
		response := httptest.NewRecorder()
		forward.ServeHTTP(response, request)
		if chosen == halfBody && response.Body.Len() > 1 {
			maps.Copy(w.Header(), response.Header())
			w.WriteHeader(response.Code)
			_, _ = w.Write(response.Body.Bytes()[:response.Body.Len()/2])
			w.(http.Flusher).Flush()
		}
		panic(http.ErrAbortHandler)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// nowAndThen returns each mishap in turn, for every nth request.
func nowAndThen(n int64) func(*http.Request) mishap {
	var requests atomic.Int64
	return func(*http.Request) mishap {
		if i := requests.Add(1); i%n == 0 {
			return 1 + mishap(i/n)%(mishaps-1)
		}
		return none
	}
}

// newCuttingProxy returns the address of a proxy that ends each connection once the server has sent some bytes.
func newCuttingProxy(t *testing.T, to string, bytes int64) string {
	t.Helper()
	return listen(t, func(client net.Conn) {
		server := must(net.Dial("tcp", to))
		go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
		go func() { _, _ = io.CopyN(client, server, bytes); _ = client.Close() }()
	}).Addr().String()
}

// listen hands accept each connection to a new local port until the test ends. The next one waits for it to return.
func listen(t *testing.T, accept func(client net.Conn)) net.Listener {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			accept(client)
		}
	}()
	return listener
}
