// Gives node's pool of workers keys to derive and bytes to compress. Prints the order in which they finish.
import { pbkdf2 } from 'node:crypto';
import { gzip } from 'node:zlib';

for (let task = 0; task < 8; task++) {
  pbkdf2('password', `salt ${task}`, 4000, 32, "sha256", () => console.log('key', task));
  gzip(`line ${task}\n`.repeat(100000), () => console.log('text', task));
}
