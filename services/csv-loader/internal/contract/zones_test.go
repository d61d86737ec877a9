package contract_test

import "testing"

// Release 0.1.0 read such times with no zone, and so made copies whose columns have none.
func TestTimesStoredWithNoZoneFitAColumnWithNone(t *testing.T) {
	for _, server := range []string{maria, irisDB} {
		t.Run(server, func(t *testing.T) {
			from := servers[server](t)
			from.task().must("csv.load", from.loading("id,seen\n1,2026-03-04T10:20:30+01:00\n", "fail"))
			to := onPostgreSQL(t)
			to.sql("CREATE TABLE t (id bigint, seen timestamp)")
			for _, write := range []struct {
				typeName, key string
				value         any
			}{{"sql.load", "if_exists", "append"}, {"sql.load", "if_exists", "replace"}, {"sql.merge", "keys", []string{"id"}}} {
				copying := to.task()
				copying.Connections["other"] = from.uri
				copying.must(write.typeName, fields{"source": fields{"connection": "other", "table": "t"}, "table": "t", write.key: write.value})
				to.want("SELECT seen::text FROM t", "2026-03-04 09:20:30")
			}
		})
	}
}

func TestTimesStoredWithAZoneNeverLoseIt(t *testing.T) {
	d := onPostgreSQL(t)
	d.sql("SET timezone = 'UTC'", "CREATE TABLE zoned AS SELECT timestamptz '2026-03-04 10:20:30Z' AS seen", "CREATE TABLE t (seen timestamp)")
	_ = d.task().fails("sql.load", fields{"source": tableOf("zoned"), "table": "t", "if_exists": "append"}, "would be cut")
}
