// The views of memory: the heap, the objects that were read and written, and what plug-ins found.
import { notRecorded } from '../widgets/controls.js';

export async function drawHeap() {
  return notRecorded('allocations', '--heap');
}

export async function drawObjects() {
  return notRecorded('reads and writes of objects', '--data');
}

export async function drawFindings() {
  return notRecorded('findings', '--tool NAME');
}
