//go:build cluster

package kerberos

import (
	"crypto/rand"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/testing/testcluster"
	"github.com/baler/baler/internal/testing/testenv"
)

const (
	nameNode  = "hdfs/_HOST@BALER.TEST"
	oneRealm  = "[libdefaults]\ndefault_realm = BALER.TEST\n[realms]\nBALER.TEST = {\nkdc = $KDC\n}\n"
	twoRealms = oneRealm + "USERS.TEST = {\nkdc = $KDC\n}\n"
)

// configure is useFiles with the cluster's KDC, and with no DNS for either MIT or baler.
func configure(t *testing.T, realm *testcluster.HDFS, files map[string]string) string {
	t.Setenv("KDC", realm.KDC())
	files["offline"] = "[libdefaults]\ndns_lookup_kdc = false\n"
	return useFiles(t, files, "offline", "missing", "krb5.conf", "second.conf")
}

func ticketFor(principal, keytab, service, host string) error {
	session, err := Login(principal, keytab)
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = session.Open(service, host)
	return err
}

func TestLoginWorksWhereverKinitDoes(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"Red Hat 9": {
			"krb5.conf": `# To opt out of the system crypto-policies configuration of krb5, remove the symlink.
includedir $DIR/krb5.conf.d/

[logging]
    default = FILE:$DIR/krb5libs.log

[libdefaults]
    dns_lookup_realm = false
    ticket_lifetime = 24h
    renew_lifetime = 7d
    forwardable = true
    rdns = false
    pkinit_anchors = FILE:/etc/pki/tls/certs/ca-bundle.crt
    spake_preauth_groups = edwards25519
    dns_canonicalize_hostname = fallback
    qualify_shortname = ""
#    default_realm = EXAMPLE.COM
    default_ccache_name = KEYRING:persistent:%{uid}

[realms]
# EXAMPLE.COM = {
#     kdc = kerberos.example.com
# }

[domain_realm]
`,
			"krb5.conf.d/crypto-policies": "[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha384-192 aes128-cts-hmac-sha256-128 " +
				"aes256-cts-hmac-sha1-96 aes128-cts-hmac-sha1-96 camellia256-cts-cmac camellia128-cts-cmac\n",
			"krb5.conf.d/a.conf.rpmsave": "[libdefaults]\ndefault_realm = OLD.TEST\n",
			"krb5.conf.d/site.conf":      oneRealm,
		},
		"an include":              {"krb5.conf": "[libdefaults]\ninclude $DIR/site\ndefault_realm = LATER.TEST\n", "site": oneRealm},
		"two files":               {"krb5.conf": "[libdefaults]\ndefault_realm = BALER.TEST\n", "second.conf": "[libdefaults]\ndefault_realm = LATER.TEST\n" + oneRealm},
		"enctypes with commas":    {"krb5.conf": oneRealm + "[libdefaults]\ndefault_tkt_enctypes = aes256-cts,aes128-cts\ndefault_tgs_enctypes = AES128-CTS, rc4-hmac\n"},
		"enctypes by family":      {"krb5.conf": oneRealm + "[libdefaults]\npermitted_enctypes = DEFAULT -des3 -rc4 -aes256-cts +camellia\n"},
		"only aes128-sha2":        {"krb5.conf": oneRealm + "[libdefaults]\npermitted_enctypes = aes128-sha2\n"},
		"MIT's words and numbers": {"krb5.conf": oneRealm + "[libdefaults]\nforwardable = on\nrdns = nil\nrenew_lifetime = 7-00:00:00\nudp_preference_limit = 0\npreferred_preauth_types = 17, 2\n"},
		"quotes, CRLF and a late brace": {
			"krb5.conf": "[libdefaults]\r\ndefault_realm = \"BALER.TEST\"\r\n[realms]\r\nBALER.TEST =\r\n{\r\nkdc = \"$KDC\"\r\n}\r\n",
		},
		"nested sections": {"krb5.conf": "[libdefaults]\nBALER.TEST = {\ndefault_realm = INNER.TEST\n}\n" +
			"[realms]\nBALER.TEST = {\nauth_to_local_names = {\nkdc = nobody\n}\nauth_to_local = RULE:[1:{0,2}]\n}\n" + oneRealm},
		"a KDC that is down": {"krb5.conf": "[realms]\nBALER.TEST = {\nkdc = 127.0.0.1:1\n}\n" + oneRealm},
		"a final section":    {"krb5.conf": strings.Replace(oneRealm, "[libdefaults]", "[libdefaults]*", 1), "second.conf": "[libdefaults]\npermitted_enctypes = rc4\n"},
	} {
		t.Run(name, func(t *testing.T) {
			realm := testcluster.Kerberos(t)
			configure(t, realm, files)
			realm.Kinit(testcluster.User)
			assert.NoError(t, ticketFor(testcluster.User, realm.Keytab(testcluster.User), nameNode, "localhost"), "with the keytab")
			assert.NoError(t, ticketFor("", "", nameNode, "localhost"), "with kinit's ticket")
		})
	}
}

func TestLoginFindsTheCacheThatKrb5ConfNames(t *testing.T) {
	uid := strconv.Itoa(os.Getuid())
	for _, kind := range []string{"", "FILE:", "DIR:"} {
		realm := testcluster.Kerberos(t)
		require.NoError(t, os.Unsetenv("KRB5CCNAME"))
		dir := configure(t, realm, map[string]string{"krb5.conf": oneRealm + "[libdefaults]\ndefault_ccache_name = " + kind + "$DIR/cc_%{uid}\n"})
		err := ticketFor("", "", nameNode, "localhost")
		assert.ErrorContains(t, err, filepath.Join(dir, "cc_"+uid))
		assert.ErrorContains(t, err, "run kinit")
		realm.Kinit(testcluster.User)
		assert.NoError(t, ticketFor("", "", nameNode, "localhost"), kind)
	}
}

func edited(t *testing.T, file string, edit func(*keytab.Keytab)) string {
	keys, err := keytab.Load(file)
	require.NoError(t, err)
	edit(keys)
	data, err := keys.Marshal()
	require.NoError(t, err)
	file = filepath.Join(t.TempDir(), "edited.keytab")
	require.NoError(t, os.WriteFile(file, data, 0o600))
	return file
}

func TestAKeytabMayHoldAnyOneOfThePrincipalsEnctypes(t *testing.T) {
	realm := testcluster.Kerberos(t)
	var enctypes []int32
	for i := range aes {
		file := edited(t, realm.Keytab(testcluster.User), func(keys *keytab.Keytab) {
			keys.Entries, enctypes = keys.Entries[i:i+1], append(enctypes, keys.Entries[i].Key.KeyType)
		})
		realm.Kinit(testcluster.User, "-t", file)
		assert.NoError(t, ticketFor("", file, nameNode, "localhost"), "enctype %d", enctypes[i])
	}
	assert.ElementsMatch(t, aes, enctypes)
}

func TestTheHighestVersionOfAKeyCountsWhateverItsDateOrNumber(t *testing.T) {
	realm, user, file := testcluster.Kerberos(t), "rotated-"+rand.Text(), filepath.Join(t.TempDir(), "keytab")
	realm.Kadmin("addprinc", "-randkey", user)
	realm.Kadmin("ktadd", "-k", file, user)
	realm.Kadmin("ktadd", "-k", file, "-e", "aes128-cts:normal,aes256-cts:normal", user)
	file = edited(t, file, func(keys *keytab.Keytab) {
		slices.Reverse(keys.Entries)
		for i := range keys.Entries {
			keys.Entries[i].Timestamp = time.Unix(int64(1e9+i), 0)
			keys.Entries[i].KVNO += 10 // as when a person types the number into ktutil
		}
	})
	realm.Kinit(user, "-t", file)
	assert.NoError(t, ticketFor("", file, nameNode, "localhost"))

	t.Setenv("RELAY", namingKeyVersion(t, realm.KDC(), 3))
	configure(t, realm, map[string]string{"krb5.conf": strings.Replace(oneRealm, "$KDC", "$RELAY", 1) + "[libdefaults]\nudp_preference_limit = 1\n"})
	realm.Kinit(user, "-t", file)
	assert.NoError(t, ticketFor("", file, nameNode, "localhost"))
}

// namingKeyVersion relays to a KDC, and adds the version of the user's key to a reply, which MIT's leaves out.
func namingKeyVersion(t *testing.T, kdc string, version int) (address string) {
	return testenv.Relay(t, kdc, func(client, server net.Conn) {
		go func() { _, _ = io.Copy(server, client) }()
		var size uint32
		_ = binary.Read(server, binary.BigEndian, &size)
		reply, _ := io.ReadAll(io.LimitReader(server, int64(size)))
		if login := new(messages.ASRep); login.Unmarshal(reply) == nil {
			login.EncPart.KVNO = version
			reply, _ = login.Marshal()
		}
		_, _ = client.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply...))
	})
}

func TestAServiceInAnotherRealm(t *testing.T) {
	realm := testcluster.Kerberos(t)
	keys := realm.Keytab(testcluster.Visitor)
	configure(t, realm, map[string]string{"krb5.conf": twoRealms})
	assert.NoError(t, ticketFor("", keys, nameNode, "LocalHost."))
	assert.ErrorContains(t, ticketFor("", keys, "hdfs/_HOST", "localhost"), "get a ticket for hdfs/localhost@USERS.TEST")
	realm.Kinit(testcluster.Visitor)
	assert.NoError(t, ticketFor("", "", nameNode, "localhost"))

	configure(t, realm, map[string]string{"krb5.conf": twoRealms + "[domain_realm]\nlocalhost = BALER.TEST\n"})
	assert.NoError(t, ticketFor("", keys, "hdfs/_HOST", "localhost"))
	assert.NoError(t, ticketFor("", keys, "hdfs/_HOST@USERS.TEST", "localhost"), "as before the principal's realm counted")
}
