package main

import (
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
)

// unrecordedText answers a request for an error's text that the recorded client did not make.
const unrecordedText = "(not recorded)"

// A replay answers a client with a transcript's server frames, under the client's own ids. Clients
// have a choice of requests for the same work, so it also regroups the replies to suit that choice.
type replay struct {
	left     []exchange
	protocol int
	// descriptions has the reply to each recorded statement's text, by its id.
	descriptions map[uint32]exchange
	// unrecordedBegin says that the client is in a transaction which the recorded one did not ask for by SQL.
	unrecordedBegin bool

	// login and sets are what the client has sent.
	login wire.Login
	sets  [][]any
}

func madeUp(code wire.Code, bodies ...[]byte) exchange {
	e := exchange{request: wire.Message{Code: code}}
	for _, body := range bodies {
		reply := wire.Message{Body: body}
		e.replies = append(e.replies, [][]byte{reply.Append(nil, 0)})
		e.messages = append(e.messages, reply)
	}
	return e
}

// newReplay gives an excerpt the login under which the captures were made.
func newReplay(exchanges []exchange) *replay {
	if len(exchanges) == 0 || exchanges[0].request.Code != wire.Handshake {
		greeting := madeUp(wire.Handshake, wire.List{69, 0, 3, 0}.Text("Unicode"))
		greeting.request.Body = []byte{69, 0}
		exchanges = append([]exchange{greeting, madeUp(wire.Connect, wire.List{}.Text("IRIS").Ints(1, 1, 35, 1, 0, 37))}, exchanges...)
	}
	r := &replay{protocol: 65, descriptions: map[uint32]exchange{}}
	if slices.Equal(exchanges[0].request.Body, []byte{69, 0}) {
		r.protocol = 69
	}
	r.left = slices.DeleteFunc(slices.Clone(exchanges), func(e exchange) bool { return !e.request.Code.Answered() })
	return r
}

func isStart(sql string) bool {
	return strings.EqualFold(strings.Join(strings.Fields(sql), " "), "START TRANSACTION")
}

func (r *replay) serve(listener net.Listener) error {
	socket, err := listener.Accept()
	if err != nil {
		return err
	}
	defer socket.Close()
	_ = socket.SetDeadline(time.Now().Add(irisTimeout))
	cursors := map[uint32]bool{}
	for {
		request, err := wire.ReadMessage(socket, nil)
		if err != nil || request.Code == wire.Disconnect {
			return nil // the results tell whether that was too soon
		}
		if request.Code == wire.Fetch && !cursors[request.Statement] {
			return fmt.Errorf("the driver fetches statement %d, which is not a query's", request.Statement)
		}
		cursors[request.Statement] = cursors[request.Statement] || request.Code == wire.DirectQuery || request.Code == wire.PreparedQuery
		replies, err := r.answer(request)
		if err != nil {
			return err
		}
		for _, frame := range slices.Concat(replies...) {
			frame = slices.Clone(frame)
			if len(frame) >= wire.HeaderSize {
				binary.LittleEndian.PutUint32(frame[4:], request.ID)
				binary.LittleEndian.PutUint32(frame[8:], request.Statement|uint32(frame[11]&0x80)<<24)
			}
			_, _ = socket.Write(frame)
		}
		lacksRows := request.Code == wire.DirectQuery && len(replies) == 1 && !endsInError(replies[0])
		if len(r.left) == 0 && (len(replies) == 0 || lacksRows) {
			return nil // the recorded server hung up here
		}
	}
}

func endsInError(frames [][]byte) bool {
	last := frames[len(frames)-1]
	return len(last) >= wire.HeaderSize && wire.Code(binary.LittleEndian.Uint16(last[12:])).Failed()
}

func (r *replay) upcoming() wire.Code {
	if len(r.left) == 0 {
		return 0
	}
	return r.left[0].request.Code
}

func (r *replay) take() exchange {
	e := r.left[0]
	if code := e.request.Code; len(e.messages) > 0 && (code == wire.Prepare || code == wire.DirectQuery || code == wire.DirectUpdate) {
		r.descriptions[e.request.Statement] = e
	}
	r.left = r.left[1:]
	return e
}

func (r *replay) answer(request wire.Message) (replies [][][]byte, _ error) {
	code := request.Code
	var parsed, recorded wire.Request
	switch code {
	case wire.Connect:
		r.login = (&wire.Reader{Rest: request.Body}).Login()
	case wire.DirectQuery, wire.DirectUpdate, wire.Prepare, wire.PreparedQuery, wire.PreparedUpdate:
		var err error
		parsed, err = wire.ParseRequest(request)
		if err != nil {
			return nil, fmt.Errorf("the driver's %s: %w", code, err)
		}
		r.sets = append(r.sets, parsed.Sets...)
	}
	if code != wire.LastError && r.upcoming() == wire.LastError {
		r.take()
	}
	if len(r.left) > 0 {
		recorded, _ = wire.ParseRequest(r.left[0].request)
	}
	switch next := r.upcoming(); {
	case isStart(parsed.SQL) && !isStart(recorded.SQL):
		r.unrecordedBegin = true
		return madeUp(code, wire.List{}.Parameters(nil).Int(0)).replies, nil
	case code == wire.PreparedUpdate && len(parsed.Sets) > len(recorded.Sets) && next == code:
		return r.joinCounts(len(parsed.Sets)), nil
	case code == next:
		r.unrecordedBegin = r.unrecordedBegin && code != wire.Commit && code != wire.Rollback
		return r.take().replies, nil
	case code == wire.LastError:
		return madeUp(code, wire.List{}.Text(unrecordedText)).replies, nil
	case code == wire.Rollback, code == wire.Commit && r.unrecordedBegin: // of a batch's own transaction, or of one left open
		r.unrecordedBegin = false
		return madeUp(code, nil).replies, nil
	case next == 0:
		return nil, nil
	}
	replies = r.regroup(code)
	if replies == nil {
		return nil, fmt.Errorf("the driver sent %s where the transcript has %s", code, r.upcoming())
	}
	return replies, nil
}

// joinCounts answers a batch that the recorded client sent in several messages.
func (r *replay) joinCounts(sets int) [][][]byte {
	var counts []byte
	for sets > 0 && r.upcoming() == wire.PreparedUpdate {
		e := r.take()
		if len(e.messages) == 0 || e.messages[0].Code.Failed() {
			return e.replies
		}
		recorded, _ := wire.ParseRequest(e.request)
		counts = append(counts, e.messages[0].Body...)
		sets -= len(recorded.Sets)
	}
	return madeUp(0, counts).replies
}

// regroup serves a client that prepares where the recorded one did not, or the other way round.
func (r *replay) regroup(code wire.Code) [][][]byte {
	next := &r.left[0]
	held, isHeld := r.descriptions[next.request.Statement]
	direct := code == wire.DirectQuery || code == wire.DirectUpdate
	switch recorded := next.request.Code; {
	case len(next.messages) == 0:
	case direct && recorded == wire.Prepare:
		if e := r.take(); e.messages[0].Code.Failed() || len(r.left) == 0 {
			return e.replies
		}
		return r.regroup(code)
	case direct && next.messages[0].Code == wire.StatementGone && len(r.left) > 1:
		r.take()
		if r.upcoming() == code {
			return r.take().replies
		}
		return r.regroup(code)
	case code == wire.DirectQuery && recorded == wire.PreparedQuery && isHeld:
		return append(held.replies[:1:1], r.take().replies...)
	case code == wire.DirectUpdate && recorded == wire.PreparedUpdate:
		reply := r.take().messages[0]
		if !reply.Code.Failed() {
			reply.Body = append(wire.List{}.Parameters(nil), reply.Body...)
		}
		return [][][]byte{{reply.Append(nil, 0)}}
	case code == wire.Prepare && (recorded == wire.PreparedQuery || recorded == wire.PreparedUpdate) && isHeld:
		return held.replies[:1]
	case code == wire.Prepare && recorded == wire.DirectQuery && !next.messages[0].Code.Failed():
		description := next.replies[:1]
		next.request.Code = wire.PreparedQuery
		next.replies = next.replies[1:]
		next.messages = next.messages[1:]
		return description
	case code == wire.Prepare && recorded == wire.DirectQuery:
		return r.take().replies
	case code == wire.Prepare && recorded == wire.DirectUpdate:
		reply := next.messages[0]
		counts := wire.Reader{Rest: reply.Body}
		counts.Parameters()
		reply.Body = counts.Rest
		next.request = wire.Message{Code: wire.PreparedUpdate, Body: wire.List{}.Null().Ints(0, 1, 0)}
		next.messages = []wire.Message{reply}
		next.replies = [][][]byte{{reply.Append(nil, 0)}}
		return madeUp(code, wire.List{}.Parameters(nil)).replies
	}
	return nil
}
