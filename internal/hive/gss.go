package hive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/etype"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/kerberos"
)

// The flags of a wrap token (RFC 4121).
const (
	fromAcceptor = 1
	sealed       = 2
)

// gss is the client's half of a Kerberos security context.
type gss struct {
	user string
	// request is the token that opens the context.
	request []byte
	key     types.EncryptionKey
	cipher  etype.EType
	// sent and received are the sequence numbers due next. The server chooses its first.
	sent, received uint64
}

func newGSS(feed *config.Feed, host string) (*gss, error) {
	krb, err := kerberos.Client(feed.Storage.Principal, feed.Storage.Keytab)
	if err != nil {
		return nil, err
	}
	defer krb.Destroy()
	// The realm follows from the host, by krb5.conf.
	service, _, _ := strings.Cut(strings.Replace(feed.Hive.ServicePrincipal, "_HOST", strings.ToLower(host), 1), "@")
	ticket, key, err := krb.GetServiceTicket(service)
	if err != nil {
		return nil, fmt.Errorf("get a ticket for %s: %w", service, err)
	}
	flags := []int{gssapi.ContextFlagInteg, gssapi.ContextFlagConf, gssapi.ContextFlagSequence, gssapi.ContextFlagReplay}
	token, err := spnego.NewKRB5TokenAPREQ(krb, ticket, key, flags, nil)
	if err != nil {
		return nil, err
	}
	g := &gss{user: krb.Credentials.UserName(), key: key}
	if g.request, err = token.Marshal(); err != nil {
		return nil, err
	}
	if err := token.APReq.DecryptAuthenticator(key); err != nil {
		return nil, err
	}
	g.sent = uint64(token.APReq.Authenticator.SeqNumber)
	g.cipher, err = crypto.GetEtype(key.KeyType)
	return g, err
}

// wrap signs a message or, with seal, encrypts it.
func (g *gss) wrap(message []byte, seal bool) ([]byte, error) {
	sequence := g.sent
	g.sent++
	if seal {
		header := sealedHeader(sealed, 0, sequence)
		_, body, err := g.cipher.EncryptMessage(g.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_INITIATOR_SEAL)
		return append(header, body...), err
	}
	token := gssapi.WrapToken{EC: uint16(g.cipher.GetHMACBitLength() / 8), SndSeqNum: sequence, Payload: message}
	if err := token.SetCheckSum(g.key, keyusage.GSSAPI_INITIATOR_SEAL); err != nil {
		return nil, err
	}
	return token.Marshal()
}

// unwrap returns the server's next message, and refuses one that was altered or replayed.
func (g *gss) unwrap(frame []byte, seal bool) ([]byte, error) {
	var token gssapi.WrapToken
	if err := token.Unmarshal(frame, true); err != nil {
		return nil, fmt.Errorf("read the metastore's token (Kerberos must use AES): %w", err)
	}
	if g.received != 0 && token.SndSeqNum != g.received {
		return nil, errors.New("a message from the metastore is out of sequence")
	}
	g.received = token.SndSeqNum + 1
	if !seal {
		_, err := token.Verify(g.key, keyusage.GSSAPI_ACCEPTOR_SEAL)
		return token.Payload, err
	}
	header := sealedHeader(sealed|fromAcceptor, token.EC, token.SndSeqNum)
	body := frame[gssapi.HdrLen:]
	overhead := g.cipher.GetConfounderByteSize() + int(token.EC) + len(header) + g.cipher.GetHMACBitLength()/8
	if len(body) < overhead {
		return nil, errors.New("a message from the metastore is cut short")
	}
	plain, err := g.cipher.DecryptMessage(g.key.KeyValue, body, keyusage.GSSAPI_ACCEPTOR_SEAL)
	if err != nil {
		return nil, err
	}
	if !bytes.HasSuffix(plain, header) {
		return nil, errors.New("a message from the metastore has an altered header")
	}
	return plain[:len(body)-overhead], nil
}

func sealedHeader(flags byte, filler uint16, sequence uint64) []byte {
	header := binary.BigEndian.AppendUint16([]byte{5, 4, flags, gssapi.FillerByte}, filler)
	return binary.BigEndian.AppendUint64(append(header, 0, 0), sequence)
}
