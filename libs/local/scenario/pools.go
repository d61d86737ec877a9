package scenario

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// pools grants slots in the order of the store's sluice.grant_slots, which needs Postgres.
type pools struct {
	sizes  map[string]int
	byName map[string]*pool
	// limited has the ids of the connections that have a pool.
	limited map[string]bool
}

type pool struct {
	// held has the size of each grant, and used their sum.
	held  map[record.TaskID]int
	used  int
	queue []record.SlotRequest
	// reserved tells that slots stand free for the first in line, so that nothing passes it.
	reserved bool
}

// newPools takes a pool that nothing gives a size for one of the server's, and puts no limit on it.
func newPools(all []*workflow.Workflow, scenario *Scenario) pools {
	p := pools{sizes: map[string]int{}, byName: map[string]*pool{}, limited: map[string]bool{}}
	for _, w := range slices.Backward(all) {
		for name, slots := range w.Pools {
			p.sizes[name] = int(slots)
		}
	}
	maps.Copy(p.sizes, scenario.Pools)
	for id, c := range scenario.Connections {
		if limit := c.MaxConnections(); limit > 0 {
			p.sizes[record.ConnectionPool(id)] = limit
			p.limited[id] = true
		}
	}
	for _, w := range all {
		for _, task := range w.Tasks {
			if _, sized := p.sizes[task.Pool]; !sized && task.Pool != "" {
				p.sizes[task.Pool] = math.MaxInt
			}
		}
	}
	for name := range p.sizes {
		p.byName[name] = &pool{held: map[record.TaskID]int{}}
	}
	return p
}

// change frees and asks for slots, and grants all that then fit.
func (p pools) change(freed []record.Slot, asked []record.SlotRequest) (granted []record.Slot) {
	var changed []string
	for _, slot := range freed {
		p.byName[slot.Pool].free(slot.TaskID)
		changed = append(changed, slot.Pool)
	}
	for _, request := range asked {
		p.byName[request.Pool].ask(request)
		changed = append(changed, request.Pool)
	}
	slices.Sort(changed)
	for _, name := range slices.Compact(changed) {
		granted = append(granted, p.byName[name].serve(p.sizes[name])...)
	}
	return granted
}

func (p *pool) free(id record.TaskID) {
	if size, holds := p.held[id]; holds {
		p.used -= size
		delete(p.held, id)
	} else if i := slices.IndexFunc(p.queue, func(r record.SlotRequest) bool { return r.TaskID == id }); i >= 0 {
		p.queue = slices.Delete(p.queue, i, i+1)
		p.reserved = p.reserved && i > 0
	}
}

func (p *pool) ask(r record.SlotRequest) {
	place := sort.Search(len(p.queue), func(i int) bool {
		other := &p.queue[i]
		order := cmp.Or(cmp.Compare(other.Priority, r.Priority), r.LogicalDate.Compare(other.LogicalDate), r.Ticket.Compare(other.Ticket), cmp.Compare(r.Item, other.Item))
		return order < 0 && (i > 0 || !p.reserved)
	})
	p.queue = slices.Insert(p.queue, place, r)
}

func (p *pool) serve(size int) (granted []record.Slot) {
	for len(p.queue) > 0 && p.used < size {
		next := p.queue[0]
		p.reserved = p.used > 0 && next.Size > size-p.used
		if p.reserved {
			break
		}
		p.queue = p.queue[1:]
		p.held[next.TaskID] = next.Size
		p.used += next.Size
		granted = append(granted, next.Slot)
	}
	return granted
}
