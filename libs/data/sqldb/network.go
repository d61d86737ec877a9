package sqldb

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"time"
)

// KeepAlive ends a connection whose other end has vanished after 50 seconds.
var KeepAlive = net.KeepAliveConfig{Enable: true, Idle: 20 * time.Second, Interval: 10 * time.Second, Count: 3}

// KeepAliveLimit is how long that takes.
var KeepAliveLimit = KeepAlive.Idle + time.Duration(KeepAlive.Count)*KeepAlive.Interval

var lostConnection = []error{io.EOF, io.ErrUnexpectedEOF, net.ErrClosed, driver.ErrBadConn, sql.ErrConnDone}

// IsNetworkFailure reports whether a driver's error is one that a server's restart may cause.
// A host that does not exist is not, and neither is a refusal of TLS.
func IsNetworkFailure(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Op != "remote error"
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return true
	}
	return slices.ContainsFunc(lostConnection, func(lost error) bool { return errors.Is(err, lost) })
}
