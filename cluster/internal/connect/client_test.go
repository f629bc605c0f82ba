package connect

import (
	"errors"
	"net"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestAnExpiredSessionIsToldFromItsSuccessor(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	client, err := Open("sc://" + listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		var request Request
		if err := stream.RecvMsg(&request); err != nil {
			return err
		}
		if request.Session == client.session {
			return status.Error(codes.Internal, "[INVALID_HANDLE.SESSION_CLOSED] The handle is invalid.")
		}
		return stream.SendMsg(&Configured{Incarnation: "second"})
	}))
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	defer server.Stop()

	if _, err := client.Set(t.Context(), nil); !errors.Is(err, ErrExpired) {
		t.Errorf("the closed session gives %v", err)
	}
	renewed := client.Renewed()
	defer renewed.Close()
	if incarnation, err := renewed.Set(t.Context(), nil); err != nil || incarnation != "second" {
		t.Errorf("the new session gives %q, %v", incarnation, err)
	}
}
