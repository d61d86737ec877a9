// Package httpspec declares the connection types http and https, which also serve webhooks.
package httpspec

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// Settings are the extras that are not sent as headers.
type Settings struct {
	Timeout tasks.Duration `json:"timeout" doc:"The time allowed for an answer."`
}

// The connectors of web servers. They differ only in their scheme.
var (
	HTTPS = connector("https", "HTTPS", 443)
	HTTP  = connector("http", "HTTP", 80)
)

func connector(scheme, title string, port int) *connection.Connector {
	return &connection.Connector{
		Name: scheme, Title: title, Guide: "sensors.md#addresses-and-connections",
		Example:     scheme + "://user:password@host/path",
		Address:     connection.Address{Host: "Host", Port: port, Schema: "Path"},
		Settings:    reflect.TypeFor[Settings](),
		Ignored:     []string{"verify", "verify_ssl", "cert", "proxy", "proxies", "stream", "trust_env", "allow_redirects", "max_redirects", "check_response"},
		OtherExtras: connection.SendAsHeaders,
		Logins:      logins,
		Queue:       tasks.NotifyQueue, Test: "sends `HEAD`. It fails on no answer, a refused login or a server error, but not on 404 or 405",
	}
}

// logins gives what basic authentication sends.
func logins(c connection.Connection) []string {
	if c.Login == "" {
		return nil
	}
	return []string{c.Login + ":" + c.Password}
}
