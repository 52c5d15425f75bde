package iceberg_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/backfill"
	"github.com/baler/baler/internal/testing/icebergtest"
)

func newRESTRig(t *testing.T, keys ...string) (rig, *icebergtest.Catalog) {
	r := newRig(t)
	catalog := icebergtest.NewCatalog(t, func() string { return r.engine.Dir })
	r.Configure(append([]string{catalog.Keys()}, keys...)...)
	return r, catalog
}

func TestRowsWaitInTheBufferWhileTheCatalogIsDown(t *testing.T) {
	r, catalog := newRESTRig(t, "flush: {max_age: 0s}")
	r.publish(drop(0, 1, 0, 5))
	var down atomic.Bool
	catalog.Admit = func(w http.ResponseWriter, _ *http.Request) bool {
		if down.Load() {
			icebergtest.Refuse(w, http.StatusServiceUnavailable, "closed for lunch")
		}
		return !down.Load()
	}
	down.Store(true)
	for version := 2; version < 4; version++ {
		r.Land(drop(0, version, 5*version, 5*version+5))
		r.Clock.Advance(time.Minute)
		require.ErrorContains(t, r.Feed().Pass(t.Context()), "closed for lunch")
		require.NoError(t, r.Close())
	}
	require.EqualValues(t, 10, r.Status().Buffered)
	require.Empty(t, r.Status().Blocked)
	down.Store(false)
	r.Pass()
	r.requireSound()
}

func TestACommitThatArrivesAfterItWasGivenUpChangesNothing(t *testing.T) {
	r, catalog := newRESTRig(t)
	r.publish(drop(0, 1, 0, 5))
	var late func() error
	var lateErr error
	commits := 0
	catalog.Around = func(step string, do func() error) error {
		if step != "commit" {
			return do()
		}
		switch commits++; commits {
		case 1:
			late = do
			return errors.New("the gateway has given up")
		case 3: // after the fence, and just before the same rows are committed again
			lateErr = late()
		}
		return do()
	}
	r.Land(drop(1, 1, 5, 10))
	_, err := r.tryReplay(backfill.Options{})
	require.ErrorContains(t, err, "the gateway has given up")
	r.Replay()
	require.Error(t, lateErr)
	r.requireSound()
	r.requireOnlyWhatSnapshotsNeed()
}

func TestATableOfACatalogIsNotWrittenPastIt(t *testing.T) {
	r, _ := newRESTRig(t)
	r.publish(drop(0, 1, 0, 5))
	r.Configure("iceberg: {table: analytics.other}")
	_, err := r.tryReplay(backfill.Options{})
	require.ErrorContains(t, err, "has no analytics.other")
	r.Configure("iceberg: {catalog: '', table: ''}")
	r.requireRefusal("iceberg.catalog: is required")
}

func TestEachWayToLogInWorksAndTellsNoSecret(t *testing.T) {
	const secret, issued = "s3cr3t/+word", "issued-t0ken"
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": secret, "AWS_SESSION_TOKEN": issued, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "SECRET": secret,
	} {
		t.Setenv(name, value)
	}
	for keys, authorization := range map[string]string{
		"token: '${SECRET}'":  "^Bearer " + regexp.QuoteMeta(secret) + "$",
		"token: '${SECRET} '": "^Bearer " + regexp.QuoteMeta(secret) + "$",
		"client_id: baler, client_secret: '${SECRET}', scope: writer": "^Bearer " + issued + "$",
		"sigv4_region: eu-west-1, sigv4_service: glue":                `^AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/\d{8}/eu-west-1/glue/aws4_request, .*Signature=[0-9a-f]{64}$`,
	} {
		t.Run(keys, func(t *testing.T) {
			r, catalog := newRESTRig(t, "iceberg: {"+keys+"}")
			var refusing atomic.Bool
			catalog.Admit = func(w http.ResponseWriter, request *http.Request) bool {
				loggingIn := request.URL.Path == "/v1/oauth/tokens" && request.ParseForm() == nil
				switch {
				case refusing.Load() && loggingIn:
					w.Header().Set("Content-Type", "application/json")
					w.WriteHeader(http.StatusUnauthorized)
					fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "not with %s"}`, request.PostForm.Encode())
				case refusing.Load():
					icebergtest.Refuse(w, http.StatusForbidden, fmt.Sprint("not with ", request.Header))
				case loggingIn && request.PostForm.Encode() == "client_id=baler&client_secret="+url.QueryEscape(secret)+"&grant_type=client_credentials&scope=writer":
					w.Header().Set("Content-Type", "application/json")
					fmt.Fprintf(w, `{"access_token": %q, "token_type": "bearer", "expires_in": 3600}`, issued)
				case regexp.MustCompile(authorization).MatchString(request.Header.Get("Authorization")):
					return true
				default:
					icebergtest.Refuse(w, http.StatusUnauthorized, "who are you?")
				}
				return false
			}
			r.publish(drop(0, 1, 0, 5))
			r.RequireTable()

			refusing.Store(true)
			for range 2 { // with a token in hand, and while logging in
				err := r.Feed().Pass(t.Context())
				require.ErrorContains(t, err, "not with")
				settings, _ := json.Marshal(r.Config)
				told := fmt.Sprintf("%v %s %+v %+v %s", err, r.Log, r.Status(), r.Config, settings)
				require.NotContains(t, told, "s3cr3t")
				require.NotContains(t, told, issued)
				require.NoError(t, r.Close())
			}
		})
	}
}

func TestAConflictThatLastsIsReportedAtOnce(t *testing.T) {
	r, catalog := newRESTRig(t)
	var creations atomic.Int64
	catalog.Admit = func(w http.ResponseWriter, request *http.Request) bool {
		if request.Method == http.MethodPost {
			creations.Add(1)
			icebergtest.Refuse(w, http.StatusConflict, "a view has that name")
		}
		return request.Method != http.MethodPost
	}
	_, err := r.tryReplay(backfill.Options{})
	require.ErrorContains(t, err, "a view has that name")
	require.EqualValues(t, 1, creations.Load())
}

func TestATokenThatWasRevokedIsReplaced(t *testing.T) {
	r, catalog := newRESTRig(t, "iceberg: {client_id: baler, client_secret: hunter2}")
	var generation atomic.Int64
	catalog.Admit = func(w http.ResponseWriter, request *http.Request) bool {
		token := fmt.Sprint("token-", generation.Load())
		valid := request.Header.Get("Authorization") == "Bearer "+token
		if w.Header().Set("Content-Type", "application/json"); request.URL.Path == "/v1/oauth/tokens" {
			fmt.Fprintf(w, `{"access_token": %q, "token_type": "bearer"}`, token)
		} else if !valid {
			icebergtest.Refuse(w, http.StatusUnauthorized, "revoked")
		}
		return valid
	}
	r.publish(drop(0, 1, 0, 5))
	generation.Add(1)
	require.ErrorContains(t, r.Feed().Pass(t.Context()), "revoked")
	r.publish(drop(0, 2, 3, 8))
	r.RequireTable()
}
