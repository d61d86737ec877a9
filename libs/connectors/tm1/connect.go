package tm1

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/connection"
)

const defaultBatch = 2000

// settings are a connection in the client's terms.
type settings struct {
	// root is the service root, without a slash at its end.
	root string
	// authorization is the header to log in with, unless tokenURL gives a token for apiKey.
	authorization    string
	tokenURL, apiKey string
	// sessionURL, if set, is where an instance of v12 opens a session for user.
	sessionURL, user string

	context string
	async   bool
	// batch is how many cells go in one request that names them all.
	batch int
	tls   *tls.Config
}

func parseSettings(c connection.Connection) (s settings, err error) {
	if c.Type != "tm1" {
		return s, fmt.Errorf("it is of type %q, and this task needs one of type tm1", c.Type)
	}
	switched := func(name string) bool {
		on, parseErr := strconv.ParseBool(cmp.Or(c.Extra[name], "true"))
		if parseErr != nil {
			err = fmt.Errorf("%s must be true or false", name)
		}
		return on
	}
	s = settings{context: cmp.Or(c.Extra["session_context"], "Sluice"), async: switched("async_requests_mode"), user: c.Login}
	origin := originOf(c, switched("ssl"))
	if err != nil {
		return s, err
	}
	s.batch, err = strconv.Atoi(cmp.Or(c.Extra["batch_size"], strconv.Itoa(defaultBatch)))
	if err != nil || s.batch < 1 {
		return s, errors.New("batch_size must be a whole number from 1")
	}
	s.tls, err = parseVerify(c.Extra["verify"])
	if err != nil {
		return s, err
	}
	s.setRoot(c, origin)
	s.setCredentials(c)
	if address, err := url.Parse(s.root); err != nil || address.Hostname() == "" || address.User != nil {
		return s, errors.New("it needs a host, or a base_url such as https://host:8010/api/v1")
	}
	return s, nil
}

func originOf(c connection.Connection, secure bool) string {
	scheme, host, found := strings.Cut(c.Host, "://")
	if !found {
		scheme = map[bool]string{true: "https", false: "http"}[secure]
		host = c.Host
	}
	if c.Port != 0 {
		host = net.JoinHostPort(host, strconv.Itoa(c.Port))
	}
	return scheme + "://" + host
}

func (s *settings) setRoot(c connection.Connection, origin string) {
	database := cmp.Or(c.Extra["database"], c.Schema)
	switch base := strings.TrimRight(c.Extra["base_url"], "/"); {
	case strings.Contains(base, "/api/v1") || strings.Contains(base, "/v0/tm1/"):
		s.root = base
	case base != "":
		s.root = base + "/api/v1"
	case c.Extra["tenant"] != "":
		s.root = origin + "/api/" + url.PathEscape(c.Extra["tenant"]) + "/v0/tm1/" + url.PathEscape(database)
	case c.Extra["instance"] != "":
		instance := origin + "/" + url.PathEscape(c.Extra["instance"])
		s.root = instance + "/api/v1/Databases" + key(database)
		s.sessionURL = instance + "/auth/v1/session"
	default:
		s.root = origin + "/api/v1"
	}
}

func (s *settings) setCredentials(c connection.Connection) {
	encode := func(parts ...string) string {
		return base64.StdEncoding.EncodeToString([]byte(strings.Join(parts, ":")))
	}
	switch extra := c.Extra; {
	case extra["iam_url"] != "":
		s.tokenURL = extra["iam_url"]
		s.apiKey = cmp.Or(extra["api_key"], c.Password)
	case extra["access_token"] != "":
		s.authorization = "Bearer " + extra["access_token"]
	case extra["api_key"] != "":
		s.authorization = "Basic " + encode("apikey", extra["api_key"])
	case extra["cam_passport"] != "":
		s.authorization = "CAMPassport " + extra["cam_passport"]
	case extra["namespace"] != "":
		s.authorization = "CAMNamespace " + encode(c.Login, c.Password, extra["namespace"])
	case s.sessionURL != "":
		s.authorization = "Basic " + encode(extra["application_client_id"], extra["application_client_secret"])
	default:
		s.authorization = "Basic " + encode(c.Login, c.Password)
	}
}

// parseVerify takes true, false, or the file of the certificates to trust.
func parseVerify(verify string) (*tls.Config, error) {
	if on, err := strconv.ParseBool(cmp.Or(verify, "true")); err == nil {
		return &tls.Config{InsecureSkipVerify: !on}, nil
	}
	trusted := x509.NewCertPool()
	if certificates, err := os.ReadFile(verify); err != nil || !trusted.AppendCertsFromPEM(certificates) {
		return nil, errors.New("verify must be true, false, or the path of a PEM file of certificates")
	}
	return &tls.Config{RootCAs: trusted}, nil
}

// httpClient follows no redirect, which could take the credentials elsewhere.
func (s *settings) httpClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = s.tls
	transport.MaxIdleConnsPerHost = 32
	transport.ReadBufferSize = 64 << 10
	transport.WriteBufferSize = 64 << 10
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}
