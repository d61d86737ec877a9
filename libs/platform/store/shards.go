package store

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
)

// SharedShards is how many shards the deployed workflows are spread over, and so how many
// schedulers can be active at once. Stored runs depend on it and on ShardOf.
const SharedShards = 16

// ShardOf is the shard that has all of a deployed workflow's runs.
func ShardOf(workflow string) int32 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(workflow)) // it never fails
	return int32(hash.Sum32() % SharedShards)
}

// NewPrivateShard picks the number of a shard that only one `sluice run` will use.
func NewPrivateShard() int32 { return SharedShards + rand.Int32N(math.MaxInt32-SharedShards) }
