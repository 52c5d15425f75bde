package testenv

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// Relay returns a loopback address that leads to a server's, until the test ends. carry is given both ends of
// each connection, which are closed when it returns.
func Relay(t testing.TB, to string, carry func(client, server net.Conn)) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	serve := func(client net.Conn) {
		defer client.Close()
		if server, err := net.Dial("tcp", to); err == nil {
			defer server.Close()
			carry(client, server)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return listener.Addr().String()
}
