package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// A Check says why a service cannot do its work just now, if it cannot.
type Check func(context.Context) error

// Checks is a set that may grow while it is in use. A nil one is empty, and stays so.
type Checks struct {
	mu  sync.Mutex
	all []Check
}

// Add puts checks in the set.
func (c *Checks) Add(checks ...Check) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all = append(c.all, checks...)
}

// Check implements Check, with the first error of the set.
func (c *Checks) Check(ctx context.Context) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	all := c.all
	c.mu.Unlock()
	for _, check := range all {
		if err := check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Starting is a Check that fails until Done is called.
type Starting struct{ done atomic.Bool }

// Done marks the service as started.
func (s *Starting) Done() { s.done.Store(true) }

// Check implements Check.
func (s *Starting) Check(context.Context) error {
	if s.done.Load() {
		return nil
	}
	return errors.New("starting")
}

// NewMux serves /healthz, /metrics, and /readyz from the checks.
func NewMux(checks ...Check) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		for _, check := range checks {
			if err := check(ctx); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	return mux
}

// askReady asks the service that listens at addr on this machine. It is the health check of an image that has no shell.
func askReady(addr string) error {
	if addr == "" {
		return errors.New("set SLUICE_HTTP_ADDR as the service has it")
	}
	client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{}} // with no proxy
	response, err := client.Get("http://" + addr + "/readyz")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
		return errors.New("not ready: " + strings.TrimSpace(string(reason)))
	}
	return nil
}

// Listen opens SLUICE_HTTP_ADDR.
func Listen(ctx context.Context, addr string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; SLUICE_HTTP_ADDR chooses another address", err)
	}
	return listener, nil
}

// URL is where this machine reaches a listener. A browser cannot open the address that stands for all interfaces.
func URL(listener net.Listener) string {
	if address, ok := listener.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		return fmt.Sprintf("http://localhost:%d", address.Port)
	}
	return "http://" + listener.Addr().String()
}

// Serve answers on listener until stop is called, which gives requests a moment to finish.
func Serve(listener net.Listener, handler http.Handler, log *slog.Logger) (stop func()) {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	log.Info("listening", "address", listener.Addr().String())
	go func() { _ = server.Serve(listener) }() // it only ends with Shutdown
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if err := server.Shutdown(ctx); err != nil {
			_ = server.Close()
		}
	}
}

// ServeHealth serves NewMux on the configured address, if there is one, and passes the checks on to the host.
func (c Config) ServeHealth(ctx context.Context, log *slog.Logger, checks ...Check) (stop func(), err error) {
	c.Checks.Add(checks...)
	if c.HTTPAddr == "" {
		return func() {}, nil
	}
	listener, err := Listen(ctx, c.HTTPAddr)
	if err != nil {
		return nil, err
	}
	return Serve(listener, NewMux(checks...), log), nil
}
