/* Resuming (daemon/source/checkpoint.c, daemon/store/): a program in block mode, and collectors that are killed between
 * any two steps. A killed one's last write may still land later. Whenever a collector is between batches, both files
 * must hold exactly the events so far. -DWITHOUT=NAME removes one step, and must break that or leave the program stuck. */
#define CUT           1 /* the successor cuts the files back to the checkpoint */
#define LOCK_WAIT     2 /* but first waits for its predecessor's write */
#define SECOND_COPY   3 /* a checkpoint is written beside the valid one */
#define WRITE_FIRST   4 /* the files are written before the checkpoint */
#define COMMIT_FIRST  5 /* the checkpoint is stored before the room is given back */
#define ROOM_ON_START 6 /* the successor gives back what its predecessor had not yet */
#ifndef WITHOUT
#define WITHOUT 0
#endif

#define SLOTS 2
#define EVENTS 5
#define KILLS 3
#define FORMATS 2

byte slot[SLOTS], head, tail;
byte stored_tail[2], stored_size[2], valid;
byte line[FORMATS * EVENTS], size[FORMATS];
byte kills;

/* The write that the kernel is doing. */
bool is_writing;
byte write_format, write_at, write_event;

active proctype program()
{
    do
    :: head < EVENTS -> head - tail < SLOTS; slot[head % SLOTS] = head + 1; head++
    :: else -> break
    od
}

active proctype kernel()
{
end:
    do
    :: atomic {
        is_writing ->
        line[write_format * EVENTS + write_at] = write_event;
        size[write_format] = (size[write_format] > write_at -> size[write_format] : write_at + 1);
        is_writing = false
    }
    od
}

#define MAY_DIE if :: kills < KILLS -> kills++; goto start :: skip fi

inline write_files()
{
    for (format : 0 .. FORMATS - 1) {
        for (i : 0 .. count - 1) {
            atomic {
                !is_writing ->
                write_format = format; write_at = filed + i; write_event = batch[i]; is_writing = true
            }
            MAY_DIE;
            !is_writing
        }
    }
}

inline store_checkpoint()
{
    copy = (WITHOUT == SECOND_COPY -> valid : 1 - valid);
    stored_tail[copy] = taken + count; MAY_DIE;
    stored_size[copy] = filed + count; MAY_DIE;
    valid = copy; MAY_DIE
}

inline give_room()
{
    tail = taken + count; MAY_DIE
}

active proctype collector()
{
    byte taken, filed, count, batch[SLOTS], format, i, copy;
start:
    taken = stored_tail[valid]; filed = stored_size[valid];
    !is_writing || WITHOUT == LOCK_WAIT;
    for (format : 0 .. FORMATS - 1) {
        size[format] = (size[format] > filed && WITHOUT != CUT -> filed : size[format]); MAY_DIE
    }
    tail = (WITHOUT == ROOM_ON_START -> tail : taken);
    do
    :: atomic {
            for (format : 0 .. FORMATS - 1) {
                assert(size[format] == taken);
                for (i : 1 .. taken) { assert(line[format * EVENTS + i - 1] == i) }
            }
        }
        if
        :: taken == EVENTS -> break
        :: taken < head
        fi;
        count = head - taken;
        for (i : 0 .. count - 1) { batch[i] = slot[(taken + i) % SLOTS] }
#if WITHOUT == WRITE_FIRST
        store_checkpoint(); write_files(); give_room();
#elif WITHOUT == COMMIT_FIRST
        write_files(); give_room(); store_checkpoint();
#else
        write_files(); store_checkpoint(); give_room();
#endif
        taken = taken + count; filed = filed + count
    od
}
