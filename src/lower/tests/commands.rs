use super::*;

/// Draws to three targets, all of the same colours.
fn program(draws: Value) -> Program {
    let mut case = json!({ "width": 2, "targets": vec![json!({ "format": "R8_UNORM" }); 3], "draws": draws });
    for draw in case["draws"].as_array_mut().unwrap() {
        draw["outputs"] = json!(vec![[1, 1, 1, 1]; 3]);
    }
    let mut case = valid(case).into_case();
    let outputs = case.draws[0].outputs.clone();
    case.draws.iter_mut().for_each(|draw| draw.outputs = outputs.clone());
    let caps = Capabilities { dynamic: DynamicState::all(), ..device_without(&[]) };
    lower(&validate::admit(case, RuleSet::Vulkan).unwrap(), &caps).unwrap()
}

fn name(command: &impl std::fmt::Debug) -> String {
    format!("{command:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}

/// The names of each call's commands.
fn by_call(names: &[String]) -> Vec<String> {
    names.split(|name| name == "Label").map(|names| names.join(" ")).collect()
}

fn on_vulkan(draws: Value) -> Vec<String> {
    let mut names = Vec::new();
    let recorded = vulkan::commands(&program(draws), |command| {
        names.push(match command {
            vulkan::Command::SetColorWriteMask(slots) => {
                format!("SetColorWriteMask({:?})", slots.first..slots.first + slots.values.len())
            }
            _ => name(&command),
        });
        Ok::<_, ()>(())
    });
    assert_eq!(recorded, Ok(()));
    by_call(&names)
}

fn masks(masks: [u8; 3], dynamic: &[&str]) -> Value {
    let entries = masks.map(|mask| json!({ "RenderTargetWriteMask": mask }));
    json!({ "blend": { "IndependentBlendEnable": true, "RenderTarget": entries }, "dynamic": dynamic })
}

#[test]
fn vulkan_sets_the_slots_that_changed_and_all_that_a_baked_pipeline_unset() {
    let dynamic = |values| masks(values, &["write_mask"]);
    let draws = [[1, 1, 1], [1, 1, 1], [1, 2, 1], [3, 2, 3]].map(dynamic);
    assert_eq!(
        on_vulkan(json!([&draws[..], &[masks([3, 2, 3], &[]), dynamic([3, 2, 3])]].concat())),
        [
            "BeginFirstPass",
            "BindPipeline SetColorWriteMask(0..3) SetViewport SetScissor PushAddresses Draw",
            "Draw",
            "SetColorWriteMask(1..2) Draw",
            "SetColorWriteMask(0..3) Draw",
            "BindPipeline Draw",
            "BindPipeline SetColorWriteMask(0..3) Draw EndPass",
        ]
    );
}

#[test]
fn vulkans_state_outlasts_a_pass_but_not_a_command_buffer() {
    let draws =
        ["none", "pass", "command_buffer"].map(|boundary| json!({ "boundary": boundary, "dynamic": true }));
    let everything = "BindPipeline SetColorBlendEnable SetColorBlendEquation SetColorWriteMask(0..3) \
        SetLogicOpEnable SetLogicOp SetBlendConstants SetRasterizationSamples SetSampleMask \
        SetAlphaToCoverageEnable SetViewport SetScissor PushAddresses Draw";
    assert_eq!(
        on_vulkan(json!(draws))[1..],
        [
            everything,
            "EndPass BeginLaterPass Draw",
            &format!("EndPass NextCommandBuffer BeginLaterPass {everything} EndPass"),
        ]
    );
}

#[test]
fn vulkans_commands_stop_at_the_first_failure() {
    let mut count = 0;
    let recorded = vulkan::commands(&program(json!([{}, {}])), |command| {
        count += 1;
        if matches!(command, vulkan::Command::BindPipeline(_)) { Err("refused") } else { Ok(()) }
    });
    assert_eq!((recorded, count), (Err("refused"), 3));
}

#[test]
fn webgpu_sets_what_changed_and_everything_again_in_each_pass() {
    let ignored = json!({ "RenderTarget": [{ "SrcBlend": "ZERO" }] });
    let program = program(json!([
        {},
        { "blend": ignored, "blend_factor": [0, 0, 0, 0] },
        { "sample_mask": 1, "blend_factor": [0, 0, 0, 0], "rect": [1, 0, 1, 1] },
        { "sample_mask": 1, "blend_factor": [0, 0, 0, 0], "rect": [1, 0, 1, 1], "boundary": "pass" },
    ]));
    let (mut names, mut instances) = (Vec::new(), Vec::new());
    webgpu::commands(&program, |command| {
        names.push(name(&command));
        if let webgpu::Command::Draw { instances: own, .. } = command {
            instances.push(own.start as usize - program.colours.len());
        }
    });
    let everything = "SetPipeline SetBlendConstant SetScissorRect SetViewport Draw";
    assert_eq!(
        by_call(&names),
        [
            "BeginFirstPass",
            everything,
            "SetBlendConstant Draw",
            "SetPipeline SetViewport Draw",
            &format!("EndPass BeginLaterPass {everything} EndPass"),
        ]
    );
    assert_eq!((instances, webgpu::address_table(&program).len()), (vec![0, 3, 6, 9], 12));
}
