package hdfs

import (
	"bufio"
	"context"
	"net"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/baler/baler/internal/kerberos"
	"github.com/baler/baler/internal/storage"
)

// A connection is a client of one NameNode, for one goroutine at a time. It never reconnects:
// after a fault it is closed and another takes its place.
type connection struct {
	*hdfs.Client
	nameNode int
	made     time.Time
	timeout  time.Duration
	socket   *socket
	closed   bool
	folders  map[string]*hdfs.FileReader
	// beforeDataNode, if set, is asked before a DataNode is dialled.
	beforeDataNode func() error
}

func connect(settings hdfs.ClientOptions, nameNode int, o storage.Options) (_ *connection, err error) {
	c := &connection{nameNode: nameNode, made: time.Now(), timeout: o.Timeout}
	settings.Addresses = settings.Addresses[nameNode : nameNode+1]
	settings.NamenodeDialFunc, settings.DatanodeDialFunc = c.dialNameNode, c.dialDataNode
	if settings.KerberosClient != nil {
		if settings.KerberosClient, err = kerberos.Client(o.Principal, o.Keytab); err != nil {
			return nil, permanent{err}
		}
		defer settings.KerberosClient.Destroy()
	}
	if c.Client, err = hdfs.NewClient(settings); err != nil {
		c.close()
		return nil, err
	}
	// Until it is closed, the library renews its leases every second, even if it holds none. That
	// alone would outnumber all the calls of an idle feed. Closing it stops that and no more, since
	// the socket is ours. An upload must therefore end within the NameNode's hard lease limit.
	return c, c.Close()
}

func (c *connection) close() {
	c.closed = true
	if c.socket != nil {
		_ = c.socket.Close()
	}
}

func (c *connection) dialNameNode(ctx context.Context, network, address string) (_ net.Conn, err error) {
	if c.socket != nil {
		return nil, net.ErrClosed
	}
	if c.socket, err = dial(ctx, network, address, c.timeout); err != nil {
		return nil, err
	}
	return keptOpen{c.socket}, nil
}

func (c *connection) dialDataNode(ctx context.Context, network, address string) (net.Conn, error) {
	if c.beforeDataNode != nil {
		if err := c.beforeDataNode(); err != nil {
			return nil, err
		}
	}
	s, err := dial(ctx, network, address, c.timeout)
	if err != nil {
		return nil, err
	}
	return s, nil
}

type keptOpen struct{ net.Conn }

func (keptOpen) Close() error { return nil }

// A socket times out whenever its peer is silent for too long, in handshakes too. A transfer that
// is slow but moving takes as long as it needs.
type socket struct {
	net.Conn
	timeout time.Duration
	in      *bufio.Reader
}

func dial(ctx context.Context, network, address string, timeout time.Duration) (*socket, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &socket{conn, timeout, bufio.NewReaderSize(conn, 32<<10)}, nil
}

func (s *socket) Read(p []byte) (int, error) {
	if s.in.Buffered() == 0 {
		if err := s.SetReadDeadline(time.Now().Add(s.timeout)); err != nil {
			return 0, err
		}
	}
	return s.in.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	if err := s.SetWriteDeadline(time.Now().Add(s.timeout)); err != nil {
		return 0, err
	}
	return s.Conn.Write(p)
}

// SetDeadline ignores the library, which would clear the deadline of a read under way.
func (*socket) SetDeadline(time.Time) error { return nil }
