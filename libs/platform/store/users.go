package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Accounts keeps users, API tokens and sessions.
type Accounts struct{ pool *pgxpool.Pool }

// A User is someone who signs in. Without a PasswordHash that takes single sign-on.
type User struct {
	Name, Role, PasswordHash string
	CreatedAt                time.Time
}

const selectUsers = "SELECT name, role, password_hash, created_at FROM sluice.users "

// Users lists the users by name.
func (s *Accounts) Users(ctx context.Context) ([]User, error) {
	return collect(ctx, s.pool, pgx.RowToStructByPos[User], selectUsers+"ORDER BY name")
}

// User returns the user with that name.
func (s *Accounts) User(ctx context.Context, name string) (User, error) {
	return one(ctx, s.pool, pgx.RowToStructByPos[User], selectUsers+"WHERE name = $1", storable(name))
}

// PutUser adds or replaces a user. A change of password ends that user's sessions.
func (s *Accounts) PutUser(ctx context.Context, u User) error {
	var batch pgx.Batch
	batch.Queue(`DELETE FROM sluice.sessions WHERE user_name = $1 AND $2 <> (SELECT password_hash FROM sluice.users WHERE name = $1)`, u.Name, u.PasswordHash)
	batch.Queue(`
		INSERT INTO sluice.users (name, role, password_hash) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET role = $2, password_hash = $3`, u.Name, u.Role, u.PasswordHash)
	return s.pool.SendBatch(ctx, &batch).Close()
}

// DeleteUser removes a user, with their sessions.
func (s *Accounts) DeleteUser(ctx context.Context, name string) error {
	return changed(s.pool.Exec(ctx, "DELETE FROM sluice.users WHERE name = $1", storable(name)))
}

// A Token is an API token without its secret. Times that do not apply are zero.
type Token struct {
	Name, CreatedBy              string
	Scopes                       []string
	CreatedAt, ExpiresAt, UsedAt time.Time
}

const selectTokens = "SELECT name, created_by, scopes, created_at, expires_at, used_at FROM sluice.tokens "

func scanToken(row pgx.CollectableRow) (t Token, err error) {
	err = row.Scan(&t.Name, &t.CreatedBy, &t.Scopes, &t.CreatedAt, timeColumn(&t.ExpiresAt), timeColumn(&t.UsedAt))
	return t, err
}

// Tokens lists the tokens by name.
func (s *Accounts) Tokens(ctx context.Context) ([]Token, error) {
	return collect(ctx, s.pool, scanToken, selectTokens+"ORDER BY name")
}

// UseToken returns the token with that hash, unless it has expired, and notes the minute.
func (s *Accounts) UseToken(ctx context.Context, hash []byte) (Token, error) {
	const live = "WHERE hash = $1 AND coalesce(expires_at > now(), true)"
	return one(ctx, s.pool, scanToken, `
		WITH noted AS (UPDATE sluice.tokens SET used_at = now() `+live+` AND coalesce(used_at < now() - interval '1 minute', true))
		`+selectTokens+live, hash)
}

// AddToken stores a token, and reports whether its name was free.
func (s *Accounts) AddToken(ctx context.Context, t Token, hash []byte) (added bool, err error) {
	done, err := s.pool.Exec(ctx, `
		INSERT INTO sluice.tokens (name, hash, scopes, created_by, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		t.Name, hash, t.Scopes, storable(t.CreatedBy), t.CreatedAt, timeValue(t.ExpiresAt))
	return done.RowsAffected() > 0, err
}

// DeleteToken revokes a token, with the sessions that its links opened.
func (s *Accounts) DeleteToken(ctx context.Context, name string) error {
	return changed(s.pool.Exec(ctx, "DELETE FROM sluice.tokens WHERE name = $1", storable(name)))
}
