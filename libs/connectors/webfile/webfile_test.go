package webfile_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"

	"github.com/sluice-workflows/sluice/libs/connectors/webfile"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/testing/locationtest"
)

// serve returns the address of a server that wants that Authorization header, and the function that gives it a file.
func serve(t *testing.T, authorization string) (address string, put func(path, content string)) {
	var files sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch content, found := files.Load(r.URL.Path); {
		case r.Header.Get("Authorization") != authorization:
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			http.NotFound(w, r)
		default:
			_, _ = io.WriteString(w, content.(string))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, func(path, content string) { files.Store("/"+path, content) }
}

func encode(path string) string { return (&url.URL{Path: "/" + path}).EscapedPath() }

func TestContractByURL(t *testing.T) {
	server, put := serve(t, "")
	address := func(path string) location.Address { return location.Address{Path: server + encode(path) + "?key=*"} }
	locationtest.Run(t, locationtest.Place{Driver: webfile.Driver, Address: address, Put: put})
}

func TestContractByConnection(t *testing.T) {
	server, put := serve(t, "Bearer token")
	web := connection.Connection{ID: "web", Type: "http", Host: server, Password: "token"}
	address := func(path string) location.Address { return location.Address{Connection: "web", Path: "/" + path} }
	locationtest.Run(t, locationtest.Place{Driver: webfile.Driver, Address: address, Connection: web, Put: put})
}
