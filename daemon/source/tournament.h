/* A tree of losers, which merges sorted streams with one comparison on each level and no branch on its outcome. */
#ifndef TT_DAEMON_TOURNAMENT_H
#define TT_DAEMON_TOURNAMENT_H

#include "base/heap.h"

/* The least power of two that has a leaf for each player. A tree takes twice as many entries. */
static inline uint32_t tournament_leaves(uint32_t players)
{
    return players <= 1 ? 1 : UINT32_C(2) << (31 - __builtin_clz(players - 1));
}

/* The players are at tree[leaves] and on. Returns the winner. */
static inline heap_entry_t tournament_play(heap_entry_t *tree, uint32_t leaves)
{
    for (size_t node = leaves - 1; node > 0; node--)
        tree[node] = tree[2 * node + heap_is_before(tree[2 * node + 1], tree[2 * node])];
    const heap_entry_t winner = tree[1];
    for (size_t node = 1; node < leaves; node++)
        tree[node] = tree[2 * node + !heap_is_before(tree[2 * node + 1], tree[2 * node])];
    return winner;
}

/* The winner, whose leaf is tree[leaf], has a new key. Returns the next winner. */
static inline heap_entry_t tournament_replay(heap_entry_t *tree, uint32_t leaf, heap_entry_t player)
{
    for (uint32_t node = leaf / 2; node > 0; node /= 2) {
        const heap_entry_t other = tree[node];
        const uint64_t loses = -(uint64_t)heap_is_before(other, player);
        const uint64_t key = (other.key ^ player.key) & loses;
        const uint32_t index = (other.index ^ player.index) & (uint32_t)loses;
        tree[node] = (heap_entry_t){other.key ^ key, other.index ^ index};
        player = (heap_entry_t){player.key ^ key, player.index ^ index};
    }
    return player;
}

#endif
