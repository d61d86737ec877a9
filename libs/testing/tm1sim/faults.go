package tm1sim

import (
	"bytes"
	"net/http"
	"strings"
	"time"
)

// A Fault is something that goes wrong with chosen requests.
type Fault struct {
	// Match is part of the method and the URL, as in "POST /api/v1/ExecuteMDX?", and Body is part of the body.
	Match string `json:"match"`
	Body  string `json:"body"`
	// Skip is how many such requests go well first. Times is how many it then strikes, and 0 for all.
	Skip  int `json:"skip"`
	Times int `json:"times"`

	// Status is answered as a gateway would: in place of the request or, if Applied, after carrying it out.
	Status  int  `json:"status"`
	Applied bool `json:"applied"`
	// Cut ends the reply's body early.
	Cut bool `json:"cut"`
	// Process is the status that a process ends with, in place of running.
	Process string `json:"process"`
	// Expire ends every session first.
	Expire bool `json:"expire"`
	// DelayMS holds the request up.
	DelayMS int `json:"delay_ms"`
	// Hook is called before anything else, and may block.
	Hook func() `json:"-"`
}

// Inject replaces the server's faults. The first that matches a request applies.
func (s *Server) Inject(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
	for _, fault := range faults {
		s.faults = append(s.faults, &fault)
	}
}

func (s *Server) faultFor(in *http.Request, body []byte) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.faults {
		if f.Times < 0 || !strings.Contains(in.Method+" "+in.RequestURI, f.Match) || !bytes.Contains(body, []byte(f.Body)) {
			continue
		}
		f.Skip--
		if f.Skip >= 0 {
			continue
		}
		if f.Times == 1 {
			f.Times = -1
		} else if f.Times > 1 {
			f.Times--
		}
		if f.Expire {
			clear(s.sessions)
		}
		return *f
	}
	return Fault{}
}

func (f Fault) around(serve func() reply) reply {
	time.Sleep(time.Duration(f.DelayMS) * time.Millisecond)
	if f.Status == 0 {
		return serve()
	} else if f.Applied {
		serve()
	}
	return reply{status: f.Status, body: []byte("<html><body>" + http.StatusText(f.Status) + "</body></html>"), plain: true}
}
