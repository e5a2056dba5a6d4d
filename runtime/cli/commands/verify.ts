import { verifyStore } from '../../store/verify.js';
import { EXIT, type Invocation } from '../invocation.js';
import { counted } from '../quantities.js';
import { withStore } from '../with-runtime.js';

const FINDINGS = [
  ['missing', 'missing'],
  ['corrupt', 'corrupt'],
  ['orphans', 'orphan'],
  ['staleTemporaries', 'temporary'],
] as const;

export function verify(invocation: Invocation<{ repair?: boolean }>): Promise<number> {
  const { terminal, options } = invocation;
  return withStore(invocation, async ({ store }) => {
    const report = await verifyStore(store, { repair: options.repair });
    const findings = FINDINGS.flatMap(([key, label]) => report[key].map((name) => [label, name]));
    const isSound = findings.length === 0 || report.repaired;

    if (options.json) terminal.json(report);
    else {
      terminal.table(findings);
      const verb = report.repaired ? 'repaired' : 'found';
      terminal.print(
        `Checked ${counted(report.checked, 'file')}, and ${verb} ${counted(findings.length, 'fault')}.`,
      );
    }
    if (!isSound) {
      terminal.note(
        'Restore lost files from a backup, or add --repair to remove all of these. A request whose',
      );
      terminal.note('file was removed is paid for again.');
    }
    return isSound ? EXIT.ok : EXIT.failed;
  });
}
