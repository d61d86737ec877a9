package oauth

import (
	"testing"
	"time"
)

// A keeper applies requests as the gateway does, on a clock of its own.
type keeper struct {
	State
	client Client
	now    time.Time
}

func newKeeper() *keeper {
	return &keeper{client: Client{TokenURL: "https://example.com/token", ID: "id", RefreshToken: "first"}, now: time.Unix(1e9, 0)}
}

func (k *keeper) ask(holder, refused string) Reply {
	return k.Apply(k.client, Request{Client: k.client.Key(), Holder: holder, Refused: Digest(refused)}, k.now)
}

func (k *keeper) store(holder string, lease *Lease, accessToken, refreshToken string) {
	sealed, _ := lease.Seal(Renewal{AccessToken: accessToken, RefreshToken: refreshToken, ValidFor: time.Hour})
	k.Apply(k.client, Request{Client: k.client.Key(), Holder: holder, Renewal: sealed}, k.now)
}

func TestARepeatedMessageChangesNothing(t *testing.T) {
	k := newKeeper()
	k.ask("a", "")
	first := k.ask("a", "").Lease
	if first == nil || k.ask("b", "").Lease != nil {
		t.Fatal("the lease is not a's alone")
	}
	k.store("a", first, "access 1", "second")
	k.store("b", k.ask("b", "access 1").Lease, "access 2", "third")
	k.store("a", first, "access 1", "second")
	if k.ask("c", "access 1").AccessToken != "access 2" || k.Lease.RefreshToken != "third" {
		t.Errorf("%+v", k.State)
	}
}

func TestAnOverdueHolderMayStillStore(t *testing.T) {
	k := newKeeper()
	lease := k.ask("a", "").Lease
	k.now = k.now.Add(time.Hour)
	if k.ask("b", "").Lease != nil {
		t.Fatal("there was no grace")
	}
	k.store("a", lease, "access", "second")
	if k.ask("b", "").AccessToken != "access" {
		t.Errorf("%+v", k.State)
	}
}

func TestTheLeaseOfAKilledHolderPassesOnWithItsDoubt(t *testing.T) {
	k := newKeeper()
	began := k.now
	k.ask("a", "")
	k.now = k.now.Add(leaseTime)
	k.ask("b", "")
	k.now = k.now.Add(graceTime)
	if lease := k.ask("b", "").Lease; lease == nil || lease.RefreshToken != "first" || !lease.InDoubtSince.Equal(began) {
		t.Errorf("%+v", lease)
	}
}

func TestANewSecretKeepsTheRefreshTokenAndNotTheAccessToken(t *testing.T) {
	k := newKeeper()
	k.store("a", k.ask("a", "").Lease, "access", "second")
	k.client.Secret = "another"
	if lease := k.ask("b", "").Lease; lease == nil || lease.RefreshToken != "second" {
		t.Errorf("%+v", lease)
	}
}
