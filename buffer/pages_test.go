package buffer

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
)

func checkPagesOf(db *bolt.DB) error {
	file, err := os.Open(db.Path())
	if err != nil {
		return err
	}
	defer file.Close()
	return db.View(func(tx *bolt.Tx) error { return checkPages(tx, file) })
}

func TestPagesThatWouldLeadBboltAstrayAreDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), dbFile)
	inside := func(use func(*bolt.DB) error) error {
		db, err := bolt.Open(path, 0o600, nil)
		require.NoError(t, err)
		defer db.Close()
		return use(db)
	}
	check := func() error { return inside(func(db *bolt.DB) error { return checkPagesOf(db) }) }
	var root int
	require.NoError(t, inside(func(db *bolt.DB) error {
		require.NoError(t, db.Update(func(tx *bolt.Tx) error {
			bucket, err := tx.CreateBucket([]byte("keys"))
			for i := 0; i < 500 && err == nil; i++ {
				err = bucket.Put(fmt.Appendf(nil, "%04d9", i), make([]byte, 100))
			}
			return err
		}))
		return db.View(func(tx *bolt.Tx) error {
			root = int(tx.Bucket([]byte("keys")).Root())
			return nil
		})
	}))
	require.NoError(t, check())
	sound, err := os.ReadFile(path)
	require.NoError(t, err)

	const second = pageHeader + elementSize
	for name, damage := range map[string]func(branch []byte){
		"a link to itself":       func(b []byte) { le.PutUint64(b[second+8:], uint64(root)) },
		"a link beyond the file": func(b []byte) { b[second+12] = 1 },
		"a key still in order":   func(b []byte) { b[second+le.Uint32(b[second:])+4]-- },
		"a key beyond its page":  func(b []byte) { b[second+7] = 1 },
		"an endless page":        func(b []byte) { b[15] = 1 },
		"an emptied branch":      func(b []byte) { le.PutUint16(b[10:], 0) },
		"another kind of page":   func(b []byte) { b[8] = 4 },
	} {
		t.Run(name, func(t *testing.T) {
			file := slices.Clone(sound)
			damage(file[root*os.Getpagesize():])
			require.NoError(t, os.WriteFile(path, file, 0o600))
			require.ErrorIs(t, check(), ErrDamaged)
		})
	}
}

func TestNoSoundFileIsTakenForDamaged(t *testing.T) {
	db, err := bolt.Open(filepath.Join(t.TempDir(), dbFile), 0o600, &bolt.Options{NoSync: true})
	require.NoError(t, err)
	defer db.Close()
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		require.NoError(t, db.Update(func(tx *bolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte{byte(random.IntN(3))})
			from, deleting := random.IntN(2000), random.IntN(3) > 0
			for i := range random.IntN(800) {
				if key := fmt.Appendf(nil, "%05d%*s", from+i, (from+i)%7*100, ""); deleting {
					err = errors.Join(err, bucket.Delete(key))
				} else {
					err = errors.Join(err, bucket.Put(key, make([]byte, 1<<random.IntN(14))))
				}
			}
			return err
		}))
		require.NoError(t, checkPagesOf(db))
	}
}
