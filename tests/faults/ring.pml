/* shm/ring.h's protocol: two writers that share a CPU and preempt each other anywhere, and a reader on another CPU.
 *
 * Spin runs statements in order, so reordering is spelt out: where the code has a barrier, PAIR lets two accesses swap
 * unless that barrier is there. -DWITHOUT=NAME removes one barrier or step, and must make an assertion fail. */
#define HEAD_RELEASE 1 /* the record is stored before the head */
#define HEAD_ACQUIRE 2 /* the head is loaded before the record */
#define TAIL_RELEASE 3 /* the record is loaded before the tail is stored */
#define TAIL_ACQUIRE 4 /* the tail is loaded before the record is stored */
#define DROPS_FIRST  5 /* `dropped` is loaded before the head */
#define RESTART      6 /* a preempted sequence is abandoned */
#define HEAD_CHECK   7 /* a sequence starts by checking the head */
#define GAP_RECORD   8
#define LAST_DROPS   9 /* the reader tells of drops that no gap record follows */
#ifndef WITHOUT
#define WITHOUT 0
#endif
#define PAIR(barrier, first, second) if :: first; second :: WITHOUT == barrier -> second; first fi

#define SLOTS 2
#define EVENTS 5
#define GAP 100 /* plus the total; an event is its number, from 1 */

byte slot[SLOTS], head, tail, dropped, noted;
byte on_cpu;

/* For the assertions alone. */
byte emitted, finished;
byte committed[2 * EVENTS];     /* the record at each position */
byte drops_before[2 * EVENTS];  /* as its writer had seen them */
byte head_at_drop[EVENTS + 1];

#define RUN(statement) atomic { on_cpu = _pid; statement }
#define IN_SEQUENCE(statement) \
    atomic { if :: on_cpu == _pid || WITHOUT == RESTART -> statement :: else -> goto again fi }

active [2] proctype writer()
{
    byte event, record, at, own_drops;
next:
    atomic {
        record = 0; at = 0;
        if
        :: emitted < EVENTS -> emitted++; event = emitted
        :: else -> event = 0; own_drops = 0; finished++; goto done
        fi
    }
again:
    RUN(at = head; record = 0);
    if
    :: WITHOUT == TAIL_ACQUIRE -> RUN(slot[at % SLOTS] = event)
    :: skip
    fi;
    atomic {
        on_cpu = _pid;
        if
        :: at - tail >= SLOTS -> goto drop
        :: else
        fi
    }
    RUN(record = (dropped != noted && WITHOUT != GAP_RECORD -> GAP + dropped : event));
    atomic {
        on_cpu = _pid;
        if
        :: head != at && WITHOUT != HEAD_CHECK -> goto again
        :: else
        fi
    }
    PAIR(HEAD_RELEASE,
         IN_SEQUENCE(slot[at % SLOTS] = record),
         IN_SEQUENCE(assert(head == at); committed[at] = record; drops_before[at] = own_drops; head = at + 1));
    if
    :: record > GAP -> RUN(noted = record - GAP); goto again
    :: else -> goto next
    fi;
drop:
    RUN(dropped++; own_drops = dropped; head_at_drop[dropped] = head);
    goto next;
done:
    skip
}

byte taken, written, told;

/* A loss is told neither before an event that preceded it, nor twice. */
inline tell(total)
{
    if
    :: total > told -> assert(taken >= head_at_drop[total]); told = total
    :: else
    fi
}

active proctype reader()
{
    byte seen_head, seen_drops, record, early;
    bool is_last;
    do
    :: is_last = (finished == 2);
        if
        :: WITHOUT == HEAD_ACQUIRE -> early = slot[taken % SLOTS] + 1
        :: skip
        fi;
        PAIR(DROPS_FIRST, seen_drops = dropped, seen_head = head);
        do
        :: taken < seen_head ->
            PAIR(TAIL_RELEASE, record = (early -> early - 1 : slot[taken % SLOTS]), tail = taken + 1);
            atomic {
                assert(record == committed[taken]);
                if
                :: record > GAP -> record = record - GAP; tell(record)
                :: else -> assert(told >= drops_before[taken]); written++
                fi;
                taken++; record = 0; early = 0
            }
        :: else -> break
        od;
        atomic {
            if
            :: WITHOUT != LAST_DROPS -> tell(seen_drops)
            :: else
            fi;
            seen_head = 0; seen_drops = 0; early = 0
        }
        if
        :: is_last -> break
        :: else
        fi
    od;
    assert(written + told == EVENTS)
}
